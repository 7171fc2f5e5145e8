"""The user's files as labelled rows: for training, for validation, and held out."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crucible.core.errors import InputError
from crucible.core.hashing import digest
from crucible.domains.tabular.columns import Column, Mask, Matrix, Schema
from crucible.domains.tabular.config import DataConfig
from crucible.io.spelling import plain_value
from crucible.io.tables import find_column, read_table

HELD_OUT_SHARE = 0.3
MIN_OF_A_CLASS = 10


class Labelled(NamedTuple):
    rows: Matrix
    fraud: Mask

    def only(self, chosen: Any) -> "Labelled":
        return Labelled(self.rows[chosen], self.fraud[chosen])

    def sample(self, most: int, rng: np.random.Generator) -> "Labelled":
        return self if len(self.rows) <= most else self.only(rng.permutation(len(self.rows))[:most])

    def split(self, share: float, rng: np.random.Generator) -> tuple["Labelled", "Labelled"]:
        """The second part has this share of each class."""
        second = np.zeros(len(self.rows), bool)
        for members in (np.flatnonzero(self.fraud), np.flatnonzero(~self.fraud)):
            second[rng.permutation(members)[: round(share * len(members))]] = True
        return self.only(~second), self.only(second)


@dataclass
class Dataset:
    schema: Schema
    train: Labelled
    holdout: Labelled
    validation: Labelled | None
    text_ids: dict[str, Labelled]
    """Columns with another text in nearly every row, as ranks. They are no features."""
    hash: str


def is_text_id(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind not in "iufM" and values.nunique() > max(100, 0.9 * len(values))


def labels(frame: pd.DataFrame, label: str, positive: object, place: str) -> Mask:
    column = frame[label]
    if column.isna().any():
        row = int(np.argmax(column.isna().to_numpy())) + 1
        raise InputError(f"{place} has no label in data row {row}: label it, or remove the row.")
    classes = {value: plain_value(value) for value in column.unique()}
    shown = ", ".join(sorted(map(str, classes))[:6])
    if len(set(classes.values())) != 2:
        raise InputError(f"{place} needs two classes in {label!r}, and has: {shown}.")
    if plain_value(positive) not in classes.values():
        raise InputError(f"{place} has no label {positive!r}: set data.positive to one of {shown}.")
    return np.asarray(column.map(classes) == plain_value(positive))


def _read(path: Path, config: DataConfig) -> tuple[pd.DataFrame, Mask]:
    frame = read_table(path)
    label = find_column(config.label, frame.columns, path.name, "data.label")
    return frame.drop(columns=label), labels(frame, label, config.positive, path.name)


def load(config: DataConfig, rng: np.random.Generator) -> Dataset:
    paths = {name: path for name, path in config if isinstance(path, Path)}
    tables = {name: _read(path, config) for name, path in paths.items()}
    first = next(iter(paths))
    leading = tables[first][0]
    ignored = {
        find_column(n, leading.columns, paths[first].name, "data.ignore") for n in config.ignore
    }
    ids = [name for name in leading if name not in ignored and is_text_id(leading[name])]
    names = [str(name) for name in leading if name not in {*ignored, *ids}]
    frames = {}
    for part, (frame, _) in tables.items():
        theirs = [find_column(n, frame.columns, paths[part].name, "data.ignore") for n in names]
        frames[part] = frame[theirs].set_axis(names, axis=1)
    schema = Schema(tuple(_column([frame[name] for frame in frames.values()]) for name in names))
    parts = {name: Labelled(schema.encode(frames[name]), tables[name][1]) for name in frames}
    content = repr([(name, _digest(part)) for name, part in parts.items()])
    if "path" in parts:
        parts["train"], parts["holdout"] = parts.pop("path").split(HELD_OUT_SHARE, rng)
    elif "train" not in parts:  # the oracles and any specialist must learn from something
        parts["train"], parts["holdout"] = parts["holdout"].split(0.5, rng)
    for name in ("train", "holdout"):
        _require_both_classes(parts[name], name)
    ranks = {str(n): np.array(leading[n].rank(), np.float64)[:, None] for n in ids}
    return Dataset(
        schema=schema,
        train=parts["train"],
        holdout=parts["holdout"],
        validation=parts.get("validation"),
        text_ids={name: Labelled(rank, tables[first][1]) for name, rank in ranks.items()},
        hash=digest(repr(schema) + content),
    )


def _column(parts: list["pd.Series[Any]"]) -> Column:
    filled = [part for part in parts if part.notna().any()] or parts
    if len({part.dtype.kind in "iuf" for part in filled}) > 1:
        raise InputError(
            f"The column {parts[0].name!r} holds numbers in one file and text in another: "
            "save them alike, or add it to data.ignore."
        )
    return Column.of(pd.concat(filled))


def _digest(part: Labelled) -> str:
    return (
        hashlib.sha256(part.rows.data).hexdigest()
        + hashlib.sha256(part.fraud.tobytes()).hexdigest()
    )


def _require_both_classes(part: Labelled, name: str) -> None:
    for kind, count in (("positive", part.fraud.sum()), ("negative", (~part.fraud).sum())):
        if count < MIN_OF_A_CLASS:
            raise InputError(
                f"The {name} rows hold only {count} {kind} ones, and need at least "
                f"{MIN_OF_A_CLASS}: bring more, or check data.positive."
            )
