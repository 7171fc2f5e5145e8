"""Give a model each category as it was fitted on it, where the model says how that was."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from crucible.domains.detectors import guest
from crucible.domains.tabular.guest.columns import Column, Schema
from crucible.io.spelling import plain_name, plain_value

Known = Mapping[str, Sequence[Any]]
"""By column, the categories that a model was fitted on."""
_AS_MISSING = ("NA", "N/A", "null", "NULL", "nan", "NaN", "")
_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_SHOWN = 5


def known_to_pipeline(model: Any) -> dict[str, list[Any]]:
    """From encoders that get a column as it comes, or after only an imputer."""
    parts = guest.parts_of(model)
    if any(map(_is_own_step, parts)):
        return {}
    known: dict[str, list[Any]] = {}
    for part in parts:
        steps = [step for _, step in getattr(part, "steps", [("", part)])]
        names = getattr(steps[0], "feature_names_in_", ())
        encoder = next((step for step in steps if "Imputer" not in type(step).__name__), None)
        categories = getattr(encoder, "categories_", ())
        if type(encoder).__name__ in _ENCODERS and len(names) == len(categories):
            known |= dict(zip(names, map(list, categories), strict=True))
    return known


def _is_own_step(part: Any) -> bool:
    """Such a step may change a value before any encoder sees it."""
    if type(part).__name__ == "FunctionTransformer":
        return part.func is not None
    return hasattr(part, "transform") and not type(part).__module__.startswith("sklearn")


def known_to_xgboost(booster: Any) -> Iterator[tuple[str, list[Any]]]:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"].get("model", {})
    for name, stored in zip(
        booster.feature_names or (), model.get("cats", {}).get("enc", ()), strict=False
    ):
        if ends := stored.get("offsets"):
            text = bytes(value % 256 for value in stored["values"])
            yield (
                name,
                [text[start:end].decode() for start, end in pairwise(ends)],
            )
        elif stored.get("values"):
            yield name, stored["values"]


def _loosely(value: Any) -> str:
    return re.sub(r"\b0+(?=\d)", "", plain_value(value))


class Respelling:
    """One column's values, in the model's own spelling."""

    def __init__(self, column: Column, known: Sequence[Any]) -> None:
        self._column = column
        filled = [each for each in known if not pd.isna(each)]
        self._exact = set(filled)
        self._loose = {_loosely(each): each for each in filled}
        self._knows_missing = len(filled) < len(known)
        named = [
            each for each in _AS_MISSING if each in self._exact and each not in column.categories
        ]
        self._missing = named[0] if named and not self._knows_missing else np.nan

    def _spelled(self, read: Any, written: Any) -> Any:
        """`read` is pandas' value for the cell, and `written` is ours."""
        if pd.isna(written):
            return self._missing
        if not pd.isna(read) and read in self._exact:
            return self._loose[_loosely(read)] if not isinstance(read, str) else read
        return self._loose.get(_loosely(written), self._loose.get(_loosely(read), read))

    def __call__(self, codes: Any) -> "pd.Series[Any]":
        distinct, places = np.unique(codes, return_inverse=True)
        pairs = zip(self._column.as_read(distinct), self._column.decode(distinct), strict=True)
        options = np.array([self._spelled(*pair) for pair in pairs], dtype=object)
        return pd.Series(options[places]).infer_objects()

    def note(self) -> Iterator[str]:
        categories = self._column.categories
        spelled = self(np.arange(len(categories), dtype=float))
        pairs = zip(categories, spelled, strict=True)
        if unknown := [
            name for name, value in pairs if not pd.isna(value) and value not in self._exact
        ]:
            more = f" and {len(unknown) - _SHOWN} more" if unknown[_SHOWN:] else ""
            shown = ", ".join(map(repr, unknown[:_SHOWN]))
            yield f"The model does not know these categories of {self._column.name}: {shown}{more}."


def respellings(schema: Schema, known: Known) -> dict[int, Respelling]:
    by_name = {plain_name(name): values for name, values in known.items()}
    return {
        at: Respelling(column, by_name[plain_name(column.name)])
        for at, column in enumerate(schema.columns)
        if plain_name(column.name) in by_name
    }


def never_missing(schema: Schema) -> dict[int, Respelling]:
    """Keeps the words, such as `None`, that pandas would read as missing."""
    words = {}
    for column in schema.columns:
        read = column.as_read(np.arange(len(column.categories), dtype=float))
        if lost := [w for w, value in zip(column.categories, read, strict=True) if pd.isna(value)]:
            words[column.name] = lost
    return respellings(schema, words)
