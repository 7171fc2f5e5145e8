"""The user's files as labelled rows: for training, for validation, and held out."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crucible.core.errors import InputError
from crucible.core.hashing import digest
from crucible.domains.detectors.common import Mask, Matrix
from crucible.domains.tabular.common.rows import Labelled
from crucible.domains.tabular.config import TabularConfig, TabularDataConfig
from crucible.domains.tabular.guest.columns import Column, Schema
from crucible.domains.tabular.spec.overlap import NamedRows, Overlap, find_overlap
from crucible.io.spelling import plain_name, plain_value
from crucible.io.tables import find_column, read_table

HELD_OUT_SHARE = 0.3
MIN_OF_A_CLASS = 10


@dataclass
class TabularData:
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


def read_dataset(config: TabularDataConfig, rng: np.random.Generator) -> TabularData:
    paths = config.files()
    frames = {}
    frauds = {}
    for part, path in paths.items():
        frame = read_table(path)
        label = find_column(config.label, frame.columns, path.name, "data.label")
        frauds[part] = labels(frame, label, config.positive, path.name)
        frames[part] = frame.drop(columns=label)

    def find(part: str, names: Iterable[str]) -> list[str]:
        header = frames[part].columns
        return [find_column(name, header, paths[part].name, "data.ignore") for name in names]

    first = next(iter(paths))
    leading = frames[first].drop(columns=find(first, config.ignore))
    ranks = {str(n): np.array(leading[n].rank(), float) for n in leading if is_text_id(leading[n])}
    names = [str(name) for name in leading if name not in ranks]
    frames = {part: frames[part][find(part, names)].set_axis(names, axis=1) for part in paths}
    schema = Schema(tuple(_column([frame[name] for frame in frames.values()]) for name in names))
    parts = {part: Labelled(schema.encode(frames[part]), frauds[part]) for part in paths}
    content = repr([(name, _digest(part)) for name, part in parts.items()])
    if "path" in parts:
        parts["train"], parts["holdout"] = parts.pop("path").split(HELD_OUT_SHARE, rng)
    elif "train" not in parts:  # the oracles and any specialist must learn from something
        parts["train"], parts["holdout"] = parts["holdout"].split(0.5, rng)
    for name in ("train", "holdout"):
        _require_both_classes(parts[name], name)
    return TabularData(
        schema=schema,
        train=parts["train"],
        holdout=parts["holdout"],
        validation=parts.get("validation"),
        text_ids={name: Labelled(rank, frauds[first]) for name, rank in ranks.items()},
        hash=digest(repr(schema) + content),
    )


def read_controls(path: Path, config: TabularDataConfig, schema: Schema) -> Matrix:
    """They need no label, but any that they have must be honest."""
    frame = read_table(path)
    for label in (name for name in frame if plain_name(str(name)) == plain_name(config.label)):
        if count := (frame[label].map(plain_value) == plain_value(config.positive)).sum():
            raise InputError(f"{path.name} has {count} positive rows: controls must be honest.")
    ours = list(schema.index)
    theirs = [find_column(name, frame.columns, path.name, "its header") for name in ours]
    try:
        return schema.encode(frame[theirs].set_axis(ours, axis=1))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path.name} has text where the data has numbers: {error}.") from None


def find_overlaps(
    config: TabularConfig, data: TabularData, controls: Matrix | None
) -> list[Overlap]:
    paths = config.data.files()

    def named(part: str, rows: Labelled) -> NamedRows:
        path = paths.get(part) or paths.get("path") or paths["holdout"]
        return NamedRows(f"{path.name} ({part})", rows)

    train = named("train", data.train)
    parts = [train, named("holdout", data.holdout)]
    if data.validation:
        parts.insert(1, named("validation", data.validation))
    pairs = list(combinations(parts, 2))
    if config.controls and controls is not None:
        honest = Labelled(controls, np.zeros(len(controls), bool))
        pairs.append((train, NamedRows(f"{config.controls.name} (controls)", honest)))
    return [overlap for pair in pairs if (overlap := find_overlap(data.schema, *pair))]


def _column(parts: list["pd.Series[Any]"]) -> Column:
    filled = [part for part in parts if part.notna().any()] or parts
    if len({part.dtype.kind in "iuf" for part in filled}) > 1:
        raise InputError(
            f"The column {parts[0].name!r} holds numbers in one file and text in another: "
            "save them alike, or add it to data.ignore."
        )
    return Column.of(pd.concat(filled))


def _digest(part: Labelled) -> str:
    return "".join(hashlib.sha256(d).hexdigest() for d in (part.rows.data, part.fraud.tobytes()))


def _require_both_classes(part: Labelled, name: str) -> None:
    for kind, count in (("positive", part.fraud.sum()), ("negative", (~part.fraud).sum())):
        if count < MIN_OF_A_CLASS:
            raise InputError(
                f"The {name} rows hold only {count} {kind} ones, and need at least "
                f"{MIN_OF_A_CLASS}: bring more, or check data.positive."
            )
