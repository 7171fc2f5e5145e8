"""A column of text as what it holds: numbers, dates or categories."""

import re
from typing import Any

import pandas as pd

from crucible.core.errors import InputError
from crucible.io.sheets import MISSING, Sheet

FEW_CATEGORIES = 20
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_CURRENCY = r"\s*(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b)\s*"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_CLOCK = r"(?:,? \d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)?"
_DATE_IN_WORDS = rf"(?i)(?:\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_CLOCK}"


def tidy(column: "pd.Series[Any]", place: str | None, *, parse_dates: bool) -> "pd.Series[Any]":
    """With no `place` to name in an error, what is ambiguous stays text."""
    text = column.astype("str").str.strip().replace("", None)
    seen = pd.Series(text.dropna().unique(), dtype="str")
    seen = seen[~seen.str.lower().isin(MISSING)]
    if seen.empty:
        return text
    digits = {ord(c): str(int(c)) for c in set("".join(seen)) if c.isdecimal() and not c.isascii()}
    if digits and seen.str.translate(digits).str.fullmatch(r"[\W0-9eE]+").all():  # as in Japanese
        return tidy(text.str.translate(digits), place, parse_dates=parse_dates)
    if not seen.str.contains(r"\d").any():
        return text
    known = text.where(text.isin(seen))
    if parse_dates and seen.str.fullmatch(rf"{_DATE_IN_WORDS}|\d{{4}}-\d\d-\d\d").all():
        dates = pd.to_datetime(known, format="mixed", errors="coerce")
        if dates.count() == known.count():
            return dates
    if seen.str.fullmatch(_NUMBER).all():
        return text if seen.str.match(r"0\d").any() else pd.to_numeric(known)  # 007 is a code
    bare = _without_money(seen)
    readings = [
        pd.to_numeric(
            _without_money(known).str.replace(group, "", regex=True).str.replace(point, ".")
        )
        for group, point in ((r"[,' \xa0\u202f]", "."), (r"[.' \xa0\u202f]", ","))
        if bare.str.fullmatch(rf"[-+]?(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)([{point}]\d+)?").all()
    ]
    currencies = {sign.strip() for sign in re.findall(_CURRENCY, " ".join(seen))}
    if readings and readings[0].equals(readings[-1]) and len(currencies) < 2:
        return readings[0]
    if place and (cause := _why_no_number(seen, ambiguous=bool(readings), currencies=currencies)):
        raise InputError(f"{place} holds numbers, but {cause}.")
    return text


def refuse_thousands_points(place: str, sheet: Sheet) -> None:
    """Alone, a column with 3.520 reads as decimals. Beside decimal commas it is in doubt."""
    columns = [list(map(str.strip, cells)) for cells in zip(*sheet.first_rows, strict=False)]
    if not any(re.fullmatch(r"-?\d+,\d\d?", cell) for cells in columns for cell in cells):
        return
    for name, cells in zip(sheet.header, columns, strict=False):
        pointed = [cell for cell in cells if "." in cell]
        if pointed and all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed):
            raise InputError(
                f"{place} has decimal commas, so {pointed[0]!r} in column {name!r} is ambiguous: "
                "save it without thousands separators."
            )


def _without_money(text: "pd.Series[str]") -> "pd.Series[str]":
    """Accounts write a loss in brackets."""
    bare = text.str.replace(_CURRENCY, "", regex=True).str.replace("\u2212", "-")
    return bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True)


def _why_no_number(seen: "pd.Series[str]", *, ambiguous: bool, currencies: set[str]) -> str | None:
    odd = seen[~seen.str.fullmatch(_NUMBER)].iloc[0]
    if seen.str.fullmatch(r"[-+]?\d[\d.,]* ?%").all():
        return f"with percent signs, so {odd!r} may be a share or points: save one spelling"
    if ambiguous and len(currencies) > 1:
        return f"in several currencies ({', '.join(sorted(currencies))}): convert them to one"
    number_like = seen.str.fullmatch(r"\W*\d[\d.,' \xa0]*\W*|" + _NUMBER)
    if not ambiguous and (len(seen) < FEW_CATEGORIES or number_like.mean() < 0.9):
        return None
    return (
        f"{odd!r} is ambiguous or is not one: save them without units or thousands separators, "
        "and leave missing ones empty"
    )
