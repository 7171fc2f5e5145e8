"""A small simulated series, and short ways to run the loop on it."""

from pathlib import Path

from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.demo import ordinary
from crucible.domains.series.spec.dataset import SeriesData


def table(count=3000):
    return ordinary(count)


def config(target=None, *, count=3000, values=("requests",), **more):
    table(count).to_csv("load.csv", index=False)
    return {
        "kind": "series",
        "target": target or {"family": "gmm"},
        "data": {"path": "load.csv", "time": "time", "values": list(values)},
        "injected": {"count": 60},
        "red": {"quota": 15, "probes": 2},
        "rounds": 0,
    } | more


def scoring(expression, **more):
    """A config whose detector is this expression in `x`, the requests in deviations."""
    source = "import numpy as np\ndef score(frame):\n    x = (frame.requests - 900) / 90\n"
    source += f"    return {expression}\n"
    Path("detector.py").write_text(source)
    return config({"python": "detector.py:score"} | more.pop("target", {}), **more)


def load(frame, *, sep=",", **data):
    frame.to_csv("load.csv", index=False, sep=sep)
    fields = {"path": "load.csv", "time": "time", "values": ["requests"]} | data
    return SeriesData(SeriesConfig(kind="series", target={"family": "gmm"}, data=fields))
