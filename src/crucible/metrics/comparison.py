"""Two runs' figures, with each difference and whether it may be noise."""

import math
from collections.abc import Mapping

from crucible.core.blocks import Table, table
from crucible.core.rates import Rate
from crucible.metrics.figures import AMOUNTS, SHARES, STATISTICS, figure


def _difference(name: str, first: Rate, second: Rate) -> tuple[str, str]:
    """From the two intervals, as Newcombe does. It takes the runs to be independent."""
    if first.value is None or second.value is None:
        return "", ""
    scale, form, unit = (100, "+.1f", " points") if name in SHARES else (1, "+.3g", "")
    value = second.value - first.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return f"{scale * value:{form}}{unit}", "no interval"
    low = value - math.hypot(second.value - second.low, first.high - first.value)
    high = value + math.hypot(second.high - second.value, first.value - first.low)
    said = f"{scale * value:{form}}{unit} [{scale * low:{form}}, {scale * high:{form}}]"
    return said, "may be noise" if low <= 0 <= high else "more than noise"


def comparison(names: list[str], first: Mapping[str, Rate], second: Mapping[str, Rate]) -> Table:
    rows = []
    for name, label in (SHARES | STATISTICS | AMOUNTS).items():
        pair = first.get(name, Rate()), second.get(name, Rate())
        if any(rate.value is not None for rate in pair):
            rows.append([label, *(figure(name, rate) for rate in pair), *_difference(name, *pair)])
    return table(["measure", *names, "second minus first", "is it real?"], rows)
