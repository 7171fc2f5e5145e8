"""A simulated service's load: two channels with a daily rhythm, and two short incidents."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ABOUT = "A simulated service's load, and a detector that finds both of its labelled incidents."
CHANNELS = {"requests": (900, 120), "latency_ms": (80, 6)}
ROWS, ROWS_A_DAY, INCIDENT_ROWS = 8000, 96, 6


def simulate(count: int = ROWS, seed: int = 0) -> tuple[pd.DataFrame, list[list[str]]]:
    """The table, and its incidents."""
    rng, times = (
        np.random.default_rng(seed),
        pd.date_range("2025-01-06", periods=count, freq="15min"),
    )
    day = np.sin(2 * np.pi * np.arange(count) / ROWS_A_DAY)
    table, incidents = pd.DataFrame({"time": times}), []
    for name, (level, swing) in CHANNELS.items():
        table[name] = np.round(level + swing * (day + rng.normal(0, 0.3, count)), 2)
    for share, (name, (_, swing)) in zip((0.55, 0.9), CHANNELS.items(), strict=True):
        first = int(share * count)
        table.loc[first : first + INCIDENT_ROWS, name] += 6 * swing
        incidents.append([str(times[first]), str(times[first + INCIDENT_ROWS])])
    return table, incidents


def write_config(folder: Path, rows: int = ROWS) -> dict[str, Any]:
    table, incidents = simulate(rows)
    table.to_csv(path := folder / "simulated_load.csv", index=False)
    return {
        "kind": "series",
        "simulated": True,
        "target": {"family": "gmm"},
        "data": {"path": path, "time": "time", "values": list(CHANNELS), "anomalies": incidents},
        "injected": {"count": 100},
        "red": {"quota": 15, "probes": 3},
    }
