"""A training's report: each network's loss and validation, step by step."""

from typing import Any

from edge_app.common.pages import render
from edge_app.training.data.segments import Segment
from edge_app.training.networks.loop import Point

CHARTS = {"Loss": ("loss", "validation_loss"), "ROC AUC": ("validation_auc",)}


def curves_page(curves: dict[str, list[Point]], learnt: list[Segment], held: list[Segment]) -> str:
    charts = {
        network: [chart for title, names in CHARTS.items() if (chart := _chart(title, names, points))]
        for network, points in curves.items()
    }
    counts = {
        name: (len(segments), len({segment.procedure for segment in segments}))
        for name, segments in (("Learnt from", learnt), ("Held out", held))
    }
    return render("training/curves.html", charts=charts, curves=curves, counts=counts)


def _chart(title: str, names: tuple[str, ...], points: list[Point]) -> dict[str, Any] | None:
    steps, top = points[-1]["step"], max([1.0, *(point.get(name, 0) for point in points for name in names)])
    lines = {
        name.replace("_", " ").capitalize(): [(p["step"] / steps, p[name] / top) for p in points if name in p]
        for name in names
        if name in points[-1]
    }
    return {"title": title, "lines": lines, "steps": steps, "top": top} if lines else None
