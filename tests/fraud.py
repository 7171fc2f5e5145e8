"""Small simulated tables, and short ways to run the loop on them."""

import numpy as np
from support import crucible, read_lines

from crucible.core.examination import Settings
from crucible.domains.tabular.config import Attacker, TabularDataConfig, TabularTargetConfig
from crucible.domains.tabular.demo import simulate
from crucible.domains.tabular.red.threat import Threat
from crucible.domains.tabular.spec.dataset import read_dataset
from crucible.domains.tabular.target.user_model import UserScorer, user_model_of

EDITS = {"amount": {"direction": "down", "min": 20}, "hour": None, "channel": None}
FAMILY = {"family": "lightgbm", "false_positive_rate": 0.02}


def table(count=3000, seed=0):
    return simulate(count, seed, past=False)


def config(target=FAMILY, *, change=lambda frame: frame, edits=EDITS, **more):
    for seed, part in enumerate(("train", "holdout")):
        change(table(seed=seed)).to_csv(f"{part}.csv", index=False)
    return {
        "kind": "tabular",
        "target": target,
        "data": {"train": "train.csv", "holdout": "holdout.csv", "label": "is_fraud"},
        "attacker": {"max_edits": 2, "edits": edits},
        "rounds": 0,
    } | more


def load(frame, **data):
    frame.to_csv("table.csv", index=False)
    fields = {"path": "table.csv", "label": "is_fraud"} | data
    return read_dataset(TabularDataConfig(**fields), np.random.default_rng(0))


def threat_of(data, **attacker):
    return Threat(Attacker(**{"edits": EDITS} | attacker), data.schema)


def scores_of(frame, positive="1", **target):
    """What a user's model, in the sandbox, gives for these rows as a file holds them."""
    schema = load(frame.assign(is_fraud=np.arange(len(frame)) % 2)).schema
    model = user_model_of(TabularTargetConfig(threshold=0.5, **target), positive)
    return UserScorer(model, schema, Settings(memory_mb=4096)).score(schema.encode(frame))


def exported_attacks():
    assert crucible("export", "attacks", "latest", "--out", "attacks.jsonl").returncode == 0
    return read_lines("attacks.jsonl")
