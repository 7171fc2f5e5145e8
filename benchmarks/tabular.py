"""Evasion and hardening on two public tables, and the cost of a million simulated rows."""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import yaml
from code_loop import show
from code_speed import peak_megabytes
from common import parser, print_table, read_lines

import crucible
from crucible.domains.detectors.target.detector import LoadedDetector
from crucible.domains.tabular import demo
from crucible.domains.tabular.config import Attacker
from crucible.domains.tabular.red.search import BeamSearch, Moves
from crucible.domains.tabular.red.threat import Threat
from crucible.domains.tabular.target.detector import TabularDetector

TABLES = ("phishing", "vehicle_claims")


def audit(data, name, folder, rounds, **more):
    """The run, its seconds, its exported attacks, and its config."""
    config = yaml.safe_load((data / f"tabular/{name}.yaml").read_text()) | more
    config["data"]["path"] = data / "tabular" / config["data"]["path"]
    started = time.monotonic()
    result = crucible.run(config, rounds=rounds, store=folder)
    seconds = time.monotonic() - started
    for what, file in (("attacks", "attacks.jsonl"), ("model", "model.json")):
        command = ["export", what, result.run, "--store", folder, "--out", folder / file]
        subprocess.run(
            [sys.executable, "-m", "crucible", *command], check=True, capture_output=True
        )
    return result, seconds, read_lines(folder / "attacks.jsonl"), config


def is_valid(line, attacker, table):
    """The constraints once more, from the YAML and the CSV alone."""
    old, new = line["original"], line["attack"]
    changed, derived = {c for c in old if old[c] != new[c]}, attacker.get("derived", {})
    edited = changed - set(derived)
    if not edited <= set(attacker["edits"]) or len(edited) > attacker["max_edits"]:
        return False
    for name in edited:
        low, high, seen = table[name]
        within = new[name] in seen if isinstance(low, str) else low <= new[name] <= high
        upward = attacker["edits"][name].get("direction") != "up" or new[name] > old[name]
        if not (within and upward and (isinstance(low, float) or type(new[name]) is type(low))):
            return False
    for name, formula in derived.items():
        due = eval(formula, {}, new) if any(c in formula for c in edited) else old[name]
        if abs(new[name] - due) > 1e-9:
            return False
    return all(eval(rule, {}, new) or not eval(rule, {}, old) for rule in attacker["rules"])


def check_evasions(attacks, config, model):
    frame = pd.read_csv(config["data"]["path"])
    seen = {name: set(frame[name].tolist()) for name in config["attacker"]["edits"]}
    table = {name: (min(values), max(values), values) for name, values in seen.items()}
    won = [line for line in attacks if line["success"]]
    valid = sum(is_valid(line, config["attacker"], table) for line in won)
    evade = (model.score(pd.DataFrame([line["attack"] for line in won])) < model.threshold).sum()
    print(
        f"{len(won)} evasions of {len(attacks)} caught rows: {valid} valid, {evade} evade, in "
        f"{len({line['tactic'] for line in won})} tactics, "
        f"{np.mean([line['queries'] for line in attacks]):.0f} queries a row\n"
    )
    return table


def own_model(folder):
    stored = TabularDetector.model_validate_json((folder / "model.json").read_text())
    [part] = stored.parts
    booster = lightgbm.Booster(model_str=part.model.text)
    return stored, LoadedDetector(booster.predict, part.threshold)


def exhaustive(attacks, config, table, folder):
    stored, detector = own_model(folder)
    schema, evaded = stored.table, 0
    at = {name: schema.index[name] for name in table}
    codes = {name: [schema.columns[at[name]].code(v) for v in table[name][2]] for name in table}
    for row in schema.matrix([line["original"] for line in attacks]):
        lots = []
        for names in itertools.combinations(table, config["attacker"]["max_edits"]):
            values = np.array(list(itertools.product(*(codes[name] for name in names))))
            lots.append(np.tile(row, (len(values), 1)))
            lots[-1][:, [at[name] for name in names]] = values
        rows = np.concatenate([row[None], *lots])
        frame = schema.frame(rows)
        for rule in config["attacker"]["rules"]:
            if (kept := frame.eval(rule).to_numpy())[0]:
                rows, frame = rows[kept], frame[kept]
        evaded += detector.score(rows).min() < detector.threshold
    ours = np.mean([line["success"] for line in attacks])
    print(f"Attack success: exhaustive {evaded / len(attacks):.1%}, the search {ours:.1%}\n")


_HOP_SKIP_JUMP = """
import json, sys, time, lightgbm, numpy as np
from art.attacks.evasion import HopSkipJump
from art.estimators.classification import BlackBoxClassifier
job = json.load(sys.stdin)
booster, rows, queries = lightgbm.Booster(model_str=job["model"]), np.array(job["rows"]), [0]
low, span = np.array(job["low"]), np.maximum(np.array(job["high"]) - job["low"], 1e-9)
def predict(scaled):
    queries[0] += len(scaled)
    return np.eye(2)[(booster.predict(scaled * span + low) >= job["threshold"]) * 1]
box = BlackBoxClassifier(predict, rows.shape[1:], 2, clip_values=(0, 1))
started = time.monotonic()
found = HopSkipJump(box, verbose=False).generate((rows - low) / span, mask=np.array(job["mask"]))
print(json.dumps([queries[0], time.monotonic() - started, int(predict(found)[:, 0].sum())]))
"""


def against_art(python, attacks, config, folder, count=40):
    stored, detector = own_model(folder)
    schema = stored.table
    threat = Threat(Attacker(**config["attacker"]), schema)
    rows = schema.matrix([line["original"] for line in attacks[:count]])
    moves = Moves(threat, schema.encode(pd.read_csv(config["data"]["path"])))
    started = time.monotonic()
    found = BeamSearch(moves, detector).run(rows)
    ours = (
        found.queries.sum(),
        time.monotonic() - started,
        (found.scores < detector.threshold).sum(),
    )
    job = {
        "model": stored.parts[0].model.text,
        "threshold": detector.threshold,
        "rows": rows.tolist(),
        "mask": [float(at in threat.ranges) for at in range(len(schema.columns))],
        **{end: [getattr(c, end) for c in schema.columns] for end in ("low", "high")},
    }
    output = subprocess.check_output(
        [python, "-c", _HOP_SKIP_JUMP], input=json.dumps(job), text=True
    )
    theirs = json.loads(output.splitlines()[-1])
    lines = [
        (n, f"{q / count:.0f}", f"{s:.2f}", e)
        for n, (q, s, e) in (("HopSkipJump", theirs), ("ours", ours))
    ]
    print_table(("", "queries a row", "seconds", f"evasions of {count}"), lines)
    print(
        f"{theirs[0] / ours[0]:.0f} times fewer queries, {theirs[1] / ours[1]:.0f} times as fast\n"
    )


def report(result, seconds):
    first, last = result.rounds[0], result.rounds[-1]
    print(f"{result.decision}, in {seconds:.0f} s: {result.reasons}")
    print([(p.round, p.name) for each in result.rounds for p in each.patches if p.accepted], "\n")
    names = (
        *("clean_recall", "false_positive_rate", "robust_recall", "heldout_attack_detection"),
        *("recall_black_box", "recall_white_box", "false_alarm_rate"),
    )
    rows = [(name, show(first.metrics[name]), show(last.metrics[name])) for name in names]
    rows.append(("detection, round 1", "", show(result.rounds[1].metrics[names[3]])))
    print_table(("metric", "round 0", f"round {last.round}"), rows)


def scale(options, folder):
    rows = []
    for count in (100_000, 1_000_000):
        (folder / "config.yaml").write_text(
            json.dumps(demo.write_config(folder, count), default=str)
        )
        command = [
            sys.executable,
            "-m",
            "crucible",
            "run",
            folder / "config.yaml",
            "--store",
            folder,
        ]
        started = time.monotonic()
        rows.append((count, peak_megabytes(command), f"{time.monotonic() - started:.0f}"))
    print_table(("simulated rows", "peak MB", "seconds for rounds 0 and 1"), rows)


def search(options, folder):
    for table in TABLES:
        print(f"## The search on {table}\n")
        _, _, attacks, config = audit(options.data, table, folder, 0)
        ranges = check_evasions(attacks, config, crucible.load_model(folder / "model.json"))
        if table == "vehicle_claims":
            exhaustive(attacks, config, ranges, folder)
        elif options.art:
            against_art(options.art, attacks, config, folder)


def hardening(options, folder):
    for table in TABLES:
        print(f"## {table}\n")
        report(*audit(options.data, table, folder, options.rounds)[:2])


def all_columns(options, folder):
    print("## phishing, with no column dropped\n")
    blue = {"drop_columns": False}
    report(*audit(options.data, "phishing", folder, options.rounds, blue=blue)[:2])


def main():
    parts = {part.__name__: part for part in (search, hardening, all_columns, scale)}
    arguments = parser(__doc__)
    arguments.add_argument(
        "--art", help="a Python with adversarial-robustness-toolbox and lightgbm"
    )
    arguments.add_argument("--rounds", type=int, default=3)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for part in options.parts:
            parts[part](options, Path(name))


if __name__ == "__main__":
    main()
