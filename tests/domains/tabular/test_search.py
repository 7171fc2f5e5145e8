from contextlib import chdir
from itertools import combinations

import numpy as np
import pytest
from fraud import load, table, threat_of

from crucible import CrucibleError
from crucible.core.examination import Settings
from crucible.domains.detectors.spec import threshold_for
from crucible.domains.detectors.target.detector import LoadedDetector
from crucible.domains.tabular.red.search import BeamSearch, Moves
from crucible.domains.tabular.referee import breach
from crucible.domains.tabular.target.detector import scorer
from crucible.domains.tabular.target.training import FAMILIES, train_trees

ATTACKER = {
    "max_edits": 2,
    "derived": {"km_from_home": "amount / 10"},
    "rules": ["channel == 'online' or 8 <= hour <= 20"],
}


@pytest.fixture(scope="module")
def payments(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("payments")):
        return load(table(6000))


def test_the_search_is_valid_minimal_and_nearly_as_strong_as_trying_everything(payments):
    threat = threat_of(payments, **ATTACKER)
    trees = train_trees(
        payments.train, payments.schema, FAMILIES["lightgbm"], tuple(payments.schema.index)
    )
    score, (rows, fraud) = scorer(trees, payments.schema, Settings()), payments.holdout
    threshold = threshold_for(score(rows[~fraud]), 0.01)
    rows = rows[fraud & (score(rows) >= threshold)]
    moves, asked = Moves(threat, payments.train.rows), []
    counting = LoadedDetector(lambda r: asked.append(len(r)) or score(r), threshold)
    found = BeamSearch(moves, counting).run(rows)
    attacks, evades = moves.apply(rows, found.states), found.scores < threshold
    assert found.queries.sum() == sum(asked)
    assert not any(
        breach(threat, *pair) for pair in zip(rows[evades], attacks[evades], strict=True)
    )
    assert (score(attacks[evades]) < threshold).all()

    fewest = np.full(len(rows), 9)
    for state in combinations(range(-1, len(moves.values)), 2):
        made = [move for move in state if move >= 0]
        if len(set(moves.columns[made])) == len(made):
            edited = moves.apply(rows, np.tile(state, (len(rows), 1)))
            works = moves.open_to(rows)[:, made].all(axis=1) & threat.keeps_rules(rows, edited)
            fewest[works & (score(edited) < threshold) & (fewest > len(made))] = len(made)
    assert 10 < evades.sum() >= (fewest < 9).sum() - 0.02 * len(rows)
    assert ((found.states >= 0).sum(axis=1) == fewest)[evades].all()


@pytest.mark.parametrize(
    ("start", "edits", "fault"),
    [
        ({}, {"hour": 9, "channel": "in_store"}, None),
        ({}, {"amount": 50, "km_from_home": 5}, None),
        ({"hour": 3, "channel": "in_store"}, {"hour": 4}, None),  # it already broke the rule
        ({}, {"new_device": 0}, "frozen"),
        ({}, {"hour": 9.5}, "integer"),
        ({}, {"hour": 24}, "outside"),
        ({}, {"hour": None}, "outside"),
        ({}, {"amount": 101, "km_from_home": 10.1}, "only go down"),
        ({}, {"amount": 50}, "does not follow"),
        ({}, {"km_from_home": 10}, "does not follow"),
        ({}, {"channel": "in_store"}, "breaks the rule"),
        ({}, {"amount": 50, "km_from_home": 5, "hour": 9, "channel": "in_store"}, "more than 2"),
    ],
)
def test_the_referee_holds_every_constraint(payments, start, edits, fault):
    base = {"amount": 100, "hour": 23, "channel": "online", "new_device": 1, "km_from_home": 7}
    row = payments.schema.row(payments.train.rows[0]) | base | start
    found = breach(threat_of(payments, **ATTACKER), *payments.schema.matrix([row, row | edits]))
    assert fault in found if fault else found is None


@pytest.mark.parametrize(
    ("attacker", "message"),
    [
        ({"rules": ["hour > 12", "hour < 6"]}, "contradict"),
        ({"edits": {"hour": {"min": 9, "max": 3}}}, "allows no value"),
        ({"edits": {"channel": {"direction": "up"}}}, "has no order"),
        ({"edits": {"channel": {"values": ["post"]}}}, "not a category"),
        ({"edits": {"amonut": {}}}, "Did you mean 'amount'"),
        ({"derived": {"hour": "amount"}}, "also frozen or derived"),
        ({"derived": {"new_device": "km_from_home", "km_from_home": "new_device"}}, "circle"),
    ],
)
def test_a_contradictory_attacker_names_the_fix(payments, attacker, message):
    with pytest.raises(CrucibleError, match=message):
        threat_of(payments, **attacker).require_consistent(payments.train.rows)
