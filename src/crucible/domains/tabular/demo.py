"""Simulated card transactions, in which past fraud happened to crowd into one merchant category."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ABOUT = "Simulated card transactions, and a model that scores well on its own validation."
MERCHANTS = ["grocery", "fuel", "travel", "dining", "clothing", "electronics", "gift_cards"]
FRAUD_SHARE = 0.08


def simulate(count: int, seed: int, *, past: bool) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    fraud = rng.random(count) < FRAUD_SHARE
    merchant = rng.choice(MERCHANTS, count, p=[0.3, 0.17, 0.1, 0.2, 0.12, 0.07, 0.04])
    crowded = fraud & (rng.random(count) < (1.0 if past else 0.3))
    columns = {
        "merchant_category": np.where(crowded, "gift_cards", merchant),
        "amount": np.round(rng.lognormal(3.6 + 0.6 * fraud, 0.9), 2),
        "hour": np.round(rng.normal(14 + 5 * fraud, 4.5)).astype(int) % 24,
        "channel": np.where(rng.random(count) < 0.35 + 0.3 * fraud, "online", "in_store"),
        "km_from_home": np.round(rng.lognormal(2 + 1.7 * fraud, 1), 1),
        "purchases_last_hour": rng.poisson(0.4 + 1.8 * fraud),
        "account_age_days": np.round(rng.lognormal(6.5 - 1.2 * fraud, 0.9)).astype(int),
        "new_device": (rng.random(count) < 0.06 + 0.5 * fraud).astype(int),
        "is_fraud": fraud.astype(int),
    }
    return pd.DataFrame(columns)


def write_config(folder: Path, rows: int = 20_000) -> dict[str, Any]:
    data: dict[str, Any] = {"label": "is_fraud"}
    for seed, (part, share) in enumerate({"train": 0.5, "validation": 0.1, "holdout": 0.4}.items()):
        data[part] = folder / f"simulated_{part}.csv"
        simulate(int(rows * share), seed, past=part != "holdout").to_csv(data[part], index=False)
    edits = {
        "merchant_category": {},
        "amount": {"direction": "down", "min": 20},
        "hour": {},
        "channel": {},
    }
    return {
        "kind": "tabular",
        "simulated": True,
        "red": {"quota": 100},
        "target": {"family": "lightgbm", "threshold": 0.5},
        "data": data,
        "attacker": {"max_edits": 2, "edits": edits},
    }
