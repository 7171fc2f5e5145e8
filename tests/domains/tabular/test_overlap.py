import numpy as np
import pandas as pd
import pytest
from fraud import config

from crucible import run
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.spec.dataset import find_overlaps, read_dataset
from crucible.io.configs import read_yaml


def coin_flips(count, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.lognormal(3, 2, (count, 4)), columns=["amount", "b", "c", "d"])
    return frame.assign(
        shop=rng.choice(["Fuel", "Food"], count), is_fraud=rng.integers(0, 2, count)
    )


def coarse(count, seed, columns):
    cells = np.random.default_rng(seed).integers(0, 2, (count, columns + 1))
    return pd.DataFrame(cells, columns=[*(f"c{n}" for n in range(columns)), "is_fraud"])


def halting(fields):
    parsed = TabularConfig(**fields)
    data = read_dataset(parsed.data, np.random.default_rng(0))
    return [each.text for each in find_overlaps(parsed, data, None) if each.beyond_chance]


def overlaps(float_format=None, ignore=(), **frames):
    for part, frame in frames.items():
        frame.to_csv(
            f"{part}.csv", index=False, float_format=None if part == "train" else float_format
        )
    data = {part: f"{part}.csv" for part in frames} | {"label": "is_fraud", "ignore": ignore}
    target = {"family": "lightgbm", "threshold": 0.5}
    return halting(
        {"kind": "tabular", "target": target, "data": data, "attacker": {"edits": {"c": {}}}}
    )


@pytest.mark.parametrize("spelling", [None, "%.2f", "%.0f", "%.4g", "%.10e"])
def test_copies_are_found_in_any_order_and_spelling(spelling):
    train = coin_flips(600, 0)
    copy = train.sample(200, random_state=0).iloc[:, ::-1]
    copy = copy.assign(shop=copy.shop.str.upper(), is_fraud=copy.is_fraud * 1.0)
    [text] = overlaps(spelling, train=train, holdout=copy)
    assert "200 of the 200 rows of holdout.csv" in text
    assert "also in train.csv" in text


@pytest.mark.parametrize("ignore", [(), ("id",)])
def test_a_partial_copy_with_new_ids_is_found_in_single_precision(ignore):
    train = coin_flips(1000, 0)
    holdout = pd.concat([train[:50], coin_flips(450, 1)]).astype({"b": "float32"})
    assert overlaps(
        ignore=ignore,
        train=train.assign(id=range(1000)),
        holdout=holdout.assign(id=range(5000, 5500)),
    )


def test_a_validation_file_is_compared_with_both_others():
    train = coin_flips(300, 0)
    holdout = coin_flips(300, 1)
    assert not overlaps(train=train, holdout=holdout, validation=coin_flips(300, 2))
    both = pd.concat([train[:99], holdout[:99]])
    assert len(overlaps(train=train, holdout=holdout, validation=both)) == 2


def test_repeats_within_the_files_hide_no_copy():
    rows = coin_flips(400, 0)
    thrice = pd.concat([rows] * 3)
    assert not overlaps(train=thrice, holdout=coin_flips(400, 1))
    assert overlaps(train=thrice, holdout=pd.concat([rows[:60], coin_flips(400, 1)]))
    assert overlaps(path=thrice)


@pytest.mark.parametrize("columns", [3, 8, 11, 14])
def test_a_coarse_tables_repeats_are_chance(columns):
    assert not overlaps(train=coarse(2000, 0, columns), holdout=coarse(700, 1, columns))


def test_a_copy_shows_in_a_table_where_many_rows_repeat_by_chance():
    train = coarse(2000, 0, 11)
    assert overlaps(train=train, holdout=pd.concat([train[:350], coarse(350, 1, 11)]))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["phishing", "vehicle_claims"])
def test_real_tables_repeats_are_chance(data, name):
    fields = read_yaml(data / f"tabular/{name}.yaml")
    fields["data"]["path"] = data / "tabular" / fields["data"]["path"]
    assert not halting(fields)


def test_a_model_of_coin_flips_that_was_trained_on_the_holdout_halts():
    gate = {"red_line": 0, "min_tactic_recall": 0, "min_robust_recall": 0, "max_false_alarms": 1}
    fields = config(edits={"amount": None}, gate=gate)
    coin_flips(600, 0).to_csv("train.csv", index=False)
    coin_flips(600, 0)[:400].to_csv("holdout.csv", index=False)
    result = run(fields, seed=1, workers=1)
    assert result.rounds[0].metrics["clean_recall"].value > 0.8
    assert result.decision == "halted"
    assert "400 of the 400 rows of holdout.csv" in result.reasons[0]
