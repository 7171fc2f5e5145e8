"""The three unsupervised families, on three real series and on the phishing table."""

import json
import resource
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import fmean

from common import parser, print_table
from scipy.stats import fisher_exact

import crucible
from crucible.domains.series.demo import write_config
from crucible.io.configs import read_yaml
from crucible.metrics.figures import interval

FAMILIES = ("gmm", "autoencoder", "dagmm")


def run(config, seed, **more):
    with tempfile.TemporaryDirectory() as store:
        return crucible.run(config, store=store, seed=seed, **more)


def change(result, name, show=lambda rate: f"{rate.value:.1%}"):
    return " → ".join(show(each.metrics[name]) for each in result.rounds)


def count(rate):
    return f"{rate.k}/{rate.n}"


def series(data, families, seed):
    rows = []
    for name, incidents in json.loads((data / "series/windows.json").read_text()).items():
        table = {"path": data / "series" / name, "time": "timestamp", "values": ["value"]}
        for family in families:
            config = {"kind": "series", "target": {"family": family}}
            result = run(config | {"data": table | {"anomalies": incidents}}, seed)
            first, last = result.rounds
            rows.append(
                [
                    "_".join(Path(name).stem.split("_")[:2]),
                    family,
                    change(result, "clean_recall"),
                    change(result, "robust_recall"),
                    change(result, "false_positive_rate", count),
                    change(result, "incident_recall", count),
                    next((patch.name for patch in last.patches if patch.accepted), "none"),
                    interval(first.metrics["recall_white_box"]),
                    interval(first.metrics["false_alarm_rate"]),
                    result.decision,
                ]
            )
    figures = ["clean recall", "robust recall", "false positives", "incidents", "patch"]
    print_table(
        ["series", "family", *figures, "white-box recall", "false alarms", "decision"], rows
    )


def hardening(data, families, seed):
    """Three seeds. The self-test is cut short: it has no part in choosing or measuring a patch."""
    rows, gains, alarms = [], [], [0, 0, 0]
    for name, incidents in json.loads((data / "series/windows.json").read_text()).items():
        table = {"path": data / "series" / name, "time": "timestamp", "values": ["value"]}
        for family, each in product(families, range(seed or 1, (seed or 1) + 3)):
            config = {"kind": "series", "target": {"family": family}, "red": {"quota": 0}}
            result = run(config | {"data": table | {"anomalies": incidents}}, each, workers=1)
            before, after = (played.metrics for played in result.rounds)
            gains.append(after["robust_recall"].value - before["robust_recall"].value)
            first, last = (metrics["false_positive_rate"] for metrics in (before, after))
            alarms = [sum(pair) for pair in zip(alarms, (first.k, last.k, first.n), strict=True)]
            patch = next((p.name for p in result.rounds[1].patches if p.accepted), "none")
            changes = change(result, "robust_recall"), change(result, "false_positive_rate", count)
            rows.append([name.split("_")[0], family, each, *changes, patch])
    print_table(["series", "family", "seed", "robust recall", "false positives", "patch"], rows)
    before, after, windows = alarms
    chance = fisher_exact([[after, windows - after], [before, windows - before]], "greater").pvalue
    print(f"Mean gain: {100 * fmean(gains):.1f} points.")
    print(f"False positives: {before} → {after} of {windows} (one-sided p = {chance:.2f}).")


def phishing(data, families, seed):
    config, rows = read_yaml(data / "tabular/phishing.yaml"), []
    config["data"]["path"] = data / "tabular" / config["data"]["path"]
    for family in families:
        result = run(
            config | {"target": {"family": family, "false_positive_rate": 0.01}}, seed, rounds=1
        )
        names = ("clean_recall", "robust_recall", "false_positive_rate")
        patch = next((patch.name for patch in result.rounds[1].patches if patch.accepted), "none")
        rows.append([family, *(change(result, name) for name in names), patch])
    print_table(["family", "clean recall", "robust recall", "false positives", "patch"], rows)


def scale(data, families, seed):
    rows = []
    for length in (20_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            config, started = write_config(Path(folder), length), time.perf_counter()
            run(config, seed)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            rows.append([f"{length:,}", round(time.perf_counter() - started, 1), peak])
    print_table(["simulated rows", "seconds", "peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scale, series, hardening, phishing)}
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    given = arguments.parse_args()
    for part in given.parts:
        parts[part](given.data, given.families, given.seed)
