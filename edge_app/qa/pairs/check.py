"""Is this device, with this bundle, as accurate on these pairs as it should be?"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge_app.common.files import write_json, write_whole
from edge_app.common.progress import Progress
from edge_app.inference.backend import Models, golden_deviations
from edge_app.qa.limits import Limits
from edge_app.qa.pairs.analysis import Analysis
from edge_app.qa.pairs.criteria import device_criteria, model_criteria
from edge_app.qa.pairs.embed import Embedded, embed_segments
from edge_app.qa.pairs.page import pairs_page
from edge_app.qa.pairs.pair_set import Pair, PairSet
from edge_app.qa.pairs.scores import ABLATIONS, Scores, colour_histogram, early_fusion, score, score_by, write_scores
from edge_app.qa.provenance import provenance
from edge_app.qa.speed import drawn_speed
from edge_app.qa.verdict import judged, junit

TIMED_FRAMES = 90


@dataclass(frozen=True)
class PairCheck:
    pair_set: PairSet
    limits: Limits
    earlier: Scores | None = None
    ablate: bool = False

    def through(self, models: Models, out: Path, progress: Progress) -> dict[str, Any]:
        everything, bundle = self.pair_set.pairs, models.bundle
        embedded = embed_segments(self.pair_set, models, progress)
        all_scores = score(everything, embedded, bundle)
        # Staff press where the device has erred, so their pairs are no fair sample. They are reported apart.
        fair = [place for place, pair in enumerate(everything) if not pair.by_staff] or list(range(len(everything)))
        pairs, scores = [everything[place] for place in fair], all_scores.only(fair)
        earlier = self.earlier and self.earlier.only(fair)
        others = {
            "fp32": score(pairs, embedded, bundle, fp32=True),
            "colour_histogram": score_by(colour_histogram, pairs, embedded),
        }
        others |= {"earlier": earlier} if earlier else {}

        analysis = Analysis(pairs, scores)
        figures = analysis.ranking_figures()
        comparisons: dict[str, dict[str, Any]] = {name: analysis.compared_with(other) for name, other in others.items()}
        comparisons["fp32"] |= analysis.against_fp32(others["fp32"])
        if earlier:
            comparisons["earlier"]["changed"] = _changed(pairs, scores, earlier)
        if self.ablate:
            comparisons |= ablations(pairs, embedded, analysis)
        golden = float(np.max(list(golden_deviations(models).values())))
        result = {
            "auc": figures["auc"]["value"],
            "pairs": len(everything),
            "unsure_pairs": int(np.isnan(analysis.labels).sum()),
            "unscored_pairs": int((~analysis.scored).sum()),
            "unusable_segments": embedded.unusable,
            "notices": [*self.pair_set.notices, *analysis.notices()],
            "resampled": {"unit": analysis.bootstrap.unit, "count": analysis.bootstrap.units},
            "figures": figures,
            "thresholds": {"same": bundle.manifest.scores.same, "new": bundle.manifest.scores.new},
            "confusion": analysis.confusion(),
            **analysis.bands(embedded),
            "by_kind": Analysis(everything, all_scores).kinds(),
            "kappa": analysis.agreement(),
            "comparisons": comparisons,
            "golden_error": golden if np.isfinite(golden) else None,
            "speed": drawn_speed(models, TIMED_FRAMES),
            "provenance": provenance(
                models, [*self.pair_set.tables, *(source.path for source in self.pair_set.sources)]
            ),
        }
        criteria = {
            "device": device_criteria(result, analysis, self.limits.device),
            "model": model_criteria(result, analysis, self.limits.model),
        }
        procedures = {name for pair in pairs for name in (pair.procedure_a, pair.procedure_b) if name}
        result = judged(criteria, len(procedures)) | result
        write_scores(out / "scores.csv", everything, all_scores)
        write_whole(out / "junit.xml", junit("pairs", result["verdicts"]))
        write_whole(out / "report.html", pairs_page(result, pairs, embedded, scores, others["colour_histogram"]))
        write_json(out / "result.json", result)
        return result


def ablations(pairs: list[Pair], embedded: Embedded, whole: Analysis) -> dict[str, dict[str, Any]]:
    """Returns what the whole evidence gains over the embedding alone, and what that gains over other ways to fuse
    views.
    """
    fused = score_by(early_fusion, pairs, embedded)
    early = Analysis(pairs, fused)
    others = {name: early.compared_with(score_by(method, pairs, embedded)) for name, method in ABLATIONS.items()}
    return {"embedding_alone": whole.compared_with(fused), **others}


def _changed(pairs: list[Pair], now: Scores, earlier: Scores) -> list[dict[str, Any]]:
    return [
        {"segment_a": pair.a, "segment_b": pair.b, "label": pair.label, "earlier": was, "now": is_now}
        for pair, was, is_now in zip(pairs, earlier.decisions.tolist(), now.decisions.tolist(), strict=True)
        if was != is_now
    ]
