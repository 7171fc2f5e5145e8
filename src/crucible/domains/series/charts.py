"""A series, its scores and its alarms, as charts."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from crucible.core.blocks import Block, Chart, Heading, Text
from crucible.core.examination import Evidence
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.excerpts import Excerpt
from crucible.domains.series.times import Times

POINTS, CHANNELS = 200, 3
_TIME = {
    "field": "t",
    "type": "temporal",
    "title": None,
    "scale": {"type": "utc"},
    "axis": {"tickCount": 6},
}
_LEVEL = {
    "type": "quantitative",
    "scale": {"zero": False},
    "title": None,
    "axis": {"minExtent": 50, "tickCount": 4},
}
_SIZE = {"width": 520, "height": 130}


def _outline(values: Matrix) -> Times:
    """The lowest and highest rows of each slice, so that thinning hides no spike."""
    slices = np.array_split(np.arange(len(values)), min(POINTS, len(values)))
    return np.unique(
        [[rows[values[rows].argmin()], rows[values[rows].argmax()]] for rows in slices]
    )


def _points(times: Times, values: Matrix, line: str) -> list[dict[str, Any]]:
    rows = (row for row in _outline(values) if np.isfinite(values[row]))
    return [{"t": int(times[row]), "y": float(f"{values[row]:.6g}"), "line": line} for row in rows]


def _lines(points: list[dict[str, Any]]) -> dict[str, Any]:
    line = {
        "field": "line",
        "type": "nominal",
        "title": None,
        "sort": None,
        "legend": {"direction": "horizontal"},
    }
    encoding = {"x": _TIME, "y": _LEVEL | {"field": "y"}, "color": line, "strokeDash": line}
    return {
        "data": {"values": points},
        "mark": {"type": "line", "strokeWidth": 1.2},
        "encoding": encoding,
    }


def values_chart(
    caption: str, times: Times, lines: Mapping[str, Matrix], shaded: Sequence[tuple[int, int]] = ()
) -> Chart:
    bands = {
        "data": {"values": [{"t": int(times[a]), "end": int(times[b])} for a, b in shaded]},
        "mark": {"type": "rect", "color": "#b4490b", "opacity": 0.25},
        "encoding": {"x": _TIME, "x2": {"field": "end"}},
    }
    points = [point for name, values in lines.items() for point in _points(times, values, name)]
    return Chart(caption=caption, spec=_SIZE | {"layer": [bands, _lines(points)]})


def scores_chart(times: Times, scores: Matrix, threshold: float) -> Chart:
    """Scores are cut off a little above the threshold, where an incident's would hide the rest."""
    low = scores[np.isfinite(scores)].min(initial=threshold)
    points = _points(times, scores.clip(max=threshold + (threshold - low)), "score")
    limit = [{"t": int(t), "y": threshold, "line": "threshold"} for t in (times[0], times[-1])]
    alarmed = set(times[scores >= threshold].tolist())
    alarms = {
        "data": {"values": [p for p in points if p["t"] in alarmed]},
        "mark": {"type": "point", "shape": "triangle-down", "filled": True, "color": "#c62828"},
        "encoding": {"x": _TIME, "y": _LEVEL | {"field": "y"}},
    }
    caption = "Scores, cut off above the threshold, with a triangle for an alarm"
    return Chart(caption=caption, spec=_SIZE | {"layer": [_lines(points + limit), alarms]})


def display(evidence: Evidence, start: str | None) -> list[Block]:
    excerpt = Excerpt.model_validate_json(evidence.artifact.content)
    count, blocks = len(excerpt.scores), list[Block]([Heading(text="Stretch")])
    times, source = np.array(excerpt.milliseconds[-count:]), json.loads(start or "{}")
    if source:
        blocks.append(Text(text=f"The attack reshapes a {source['kind'].replace('_', ' ')}."))
    names = sorted(excerpt.values, key=lambda name: name not in source.get("excess", ()))
    for name in names[:CHANNELS]:
        lines = {"the attack" if source else "as scored": np.array(excerpt.values[name][-count:])}
        if clean := source.get("clean", {}).get(name):
            added = np.zeros(count)
            excess = source["excess"][name]
            added[source["start"] : source["start"] + len(excess)] = excess
            lines |= {
                "the original anomaly": clean + added * source["deviation"],
                "clean": np.array(clean),
            }
        blocks.append(values_chart(name, times, lines))
    return [*blocks, scores_chart(times, np.array(excerpt.scores), excerpt.alarms_from)]
