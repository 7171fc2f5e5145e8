"""Draft a commented config from a table."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from crucible.core.errors import InputError
from crucible.domains.tabular.columns import Column
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.dataset import is_text_id, labels, load
from crucible.domains.tabular.insights import SAMPLE, Power, power
from crucible.domains.tabular.panels import monotone_columns
from crucible.domains.tabular.threat import Threat
from crucible.io.tables import find_column, read_table

DRAFTED_EDITS = 4


def draft_config(
    path: Path, named: str, label: str | None, positive: str | None, model: str | None
) -> str:
    """`named` and `model` are the files as the config should write them."""
    frame = read_table(path)
    label = (
        find_column(label, frame.columns, path.name, "--label")
        if label
        else _guess_label(frame, path)
    )
    positive = positive or str(frame[label].value_counts().index[-1])
    fraud = labels(frame, label, positive, path.name)
    sample = frame.drop(columns=label).sample(min(SAMPLE, len(frame)), random_state=0)
    ignored, kept = [], {}
    for name in map(str, sample.columns):
        values = sample[name].rank() if is_text_id(sample[name]) else sample[name]
        column = Column.of(values)
        found = power(column, column.encode(values), fraud[sample.index])
        if found.is_id or found.leaks:
            why = " and ".join(
                ["looks like an id"] * found.is_id + ["predicts the label"] * found.leaks
            )
            ignored.append(f"    - {_quoted(name)}  # {why}")
        else:
            kept[Column.of(frame[name])] = found
    target = (
        f"model: {model}\n  threshold: 0.5"
        if model
        else "family: lightgbm\n  false_positive_rate: 0.01"
    )
    return f"""\
# Paths are relative to this file.
kind: tabular

target:  # a model:, python:, url: or family:, with a threshold: or a false_positive_rate:
  {target}

data:
  path: {named}  # split at random; a model of your own needs train: and holdout: to be certified
  label: {_quoted(label)}
  positive: {_quoted(positive)}  # {fraud.sum()} of {len(fraud)} rows
  ignore:{chr(10).join(["", *ignored]) if ignored else " []"}

attacker:
  max_edits: 3
  # A DRAFT: these are only the most telling columns. Keep those that a fraudster can really change.
  # An edit may have direction: (up or down), min:, max:, integer: and values:.
  edits:
{_edits(kept)}
  derived: {{}}  # such as total: price * quantity
  rules: []    # such as "refund <= total"

blue:
  drop_columns: true
  max_recall_loss: 0.04

gate:
  red_line: 0.8             # halt if white-box recall may be lower
  max_false_alarms: 0.1     # halt if more honest controls are flagged
  min_robust_recall: 0.5    # refuse below this
  max_gap: 0.05             # refuse above this
"""


class Table:
    """A config's data, by which drafted edits, rules and monotone columns are tried."""

    def __init__(self, config: TabularConfig) -> None:
        data = load(config.data, np.random.default_rng(0))
        self._schema, self._rows = data.schema, data.train.rows[:SAMPLE]

    def columns(self) -> str:
        return "\n".join(f"{column.name}: {_described(column)}" for column in self._schema.columns)

    def check(self, config: TabularConfig) -> None:
        threat, rows = Threat(config.attacker, self._schema), self._rows
        monotone_columns(config, self._schema)
        for at, formula in threat.derived.items():
            if np.isclose(formula(rows), rows[:, at], rtol=0.01).mean() < 0.5:
                raise InputError(f"Most rows do not agree with {formula.text!r}.")
        # Rows that mix real values, and go beyond them, show whether a rule can fail at all.
        rng = np.random.default_rng(0)
        mutants = np.concatenate([rng.permuted(rows, axis=0) * scale for scale in (1, -1, 100)])
        for rule in threat.rules:
            if (rule(rows) != 0).mean() < 0.5:
                raise InputError(f"Most rows break {rule.text!r}.")
            if (rule(mutants) != 0).all():
                raise InputError(f"{rule.text!r} can never fail.")


def _described(column: Column) -> str:
    values = ", ".join(map(_quoted, column.categories[:6])) + ", …" * (len(column.categories) > 6)
    return (
        f"{column.kind}: {values or f'{column.value(column.low)} to {column.value(column.high)}'}"
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _edits(powers: dict[Column, Power]) -> str:
    telling = sorted(powers, key=lambda column: -powers[column].auc)[:DRAFTED_EDITS]
    lines = []
    for column in powers:
        off = "" if column in telling else "# "
        lines.append(f"    {off}{_quoted(column.name)}: {{}}  # {_described(column)}")
    return "\n".join(lines)


def _guess_label(frame: pd.DataFrame, path: Path) -> str:
    binary = [str(name) for name in frame if frame[name].nunique() == 2]
    likely = [
        name for name in binary if re.search("fraud|label|class|target|status|^y$", name, re.I)
    ]
    if len(likely or binary) != 1:
        shown = ", ".join(binary[:8]) or "none"
        raise InputError(f"Name the label of {path.name} with --label. With two classes: {shown}.")
    return (likely or binary)[0]
