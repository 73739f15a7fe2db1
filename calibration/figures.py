"""Measures the figure toolkit on the test splits, through its commands, and prints the figures as JSON."""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer
from rouge_score.tokenize import tokenize
from sacrebleu.metrics.bleu import BLEU

from edge_app.common.tables import read_table
from edge_app.figures.reading.runs import read_panels
from edge_app.figures.scoring.measures import caption_overlap

TABLES = {
    "detect": "compound-or-single/labels.csv",
    "split": "panels/figures.csv",
    "classify": "modality/labels.csv",
    "labels": "panels/figures.csv",
    "caption": "captions/captions.csv",
}


def task_figures(data: Path, task: str, *options: object) -> dict[str, Any]:
    table = data / TABLES[task]
    truth = table.with_name("panels.csv") if task == "split" else table
    with TemporaryDirectory() as scratch:
        run, start = Path(scratch, "run"), time.perf_counter()
        _figures(
            task, table, "--split", "test", "--out", run, *(("--collection", table) if task == "caption" else options)
        )
        seconds = time.perf_counter() - start
        return dict(json.loads(_figures("score", task, run, truth, "--split", "test", "--json")), seconds=seconds)


def singles_cut(data: Path, *options: object) -> dict[str, float]:
    """Counts the test split's single figures that `split` cuts."""
    table = data / TABLES["detect"]
    rows = [row.cells for row in read_table(table, ("file", "label", "split"))]
    singles = [table.parent / row["file"] for row in rows if (row["label"], row["split"]) == ("single", "test")]
    with TemporaryDirectory() as scratch:
        _figures("split", *singles, "--out", run := Path(scratch, "run.xml"), *options)
        return {"figures": len(singles), "cut": sum(len(panels) > 1 for panels in read_panels(run).values())}


def caption_baselines(data: Path) -> dict[str, float]:
    """The constant captions are the training captions that do best on the test split itself, one for each measure."""
    rows = [row.cells for row in read_table(data / TABLES["caption"], ("file", "caption", "split"))]
    known = [row["caption"] for row in rows if row["split"] == "train"]
    truth = {row["file"]: row["caption"] for row in rows if row["split"] == "test"}
    rng, bleu = np.random.default_rng(0), BLEU(references=[list(truth.values())])
    draws = [caption_overlap({id: known[rng.integers(len(known))] for id in truth}, truth) for _ in range(5)]
    true_words = [Counter(tokenize(text, None)) for text in truth.values()]

    def ceiling(text: str) -> float:  # ROUGE-1, which ROUGE-L never exceeds
        words = Counter(tokenize(text, None))
        return float(
            np.mean([2 * (words & true).total() / max(words.total() + true.total(), 1) for true in true_words])
        )

    rouge_l = 0.0
    for most, text in sorted(((ceiling(text), text) for text in set(known)), reverse=True):
        if most <= rouge_l:
            break
        rouge_l = max(rouge_l, float(caption_overlap(dict.fromkeys(truth, text), truth)["rouge_l"]))
    return {
        "constant_bleu": max(bleu.corpus_score([text] * len(truth), None).score for text in set(known)),
        "constant_rouge_l": rouge_l,
        **{f"random_{name}": float(np.mean([draw[name] for draw in draws])) for name in ("bleu", "rouge_l")},
    }


def _figures(*arguments: object) -> bytes:
    return subprocess.check_output([Path(sys.executable).with_name("polyp-reid"), "figures", *map(str, arguments)])


def main(data: Path, heads: Path | None = None) -> None:
    """DATA is the labelled folder."""
    options = ("--heads", heads) if heads else ()
    found = {task: task_figures(data, task, *options) for task in TABLES} | {"singles": singles_cut(data, *options)}
    print(json.dumps(found | {"caption_baselines": caption_baselines(data)}, indent=1))


if __name__ == "__main__":
    typer.run(main)
