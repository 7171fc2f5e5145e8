"""Names and values, as they are compared across files, configs and models."""

import re

_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def plain_name(name: object) -> str:
    """LightGBM, for one, writes a space in a column's name as an underscore."""
    return re.sub(r"\s+", "_", str(name).strip()).casefold()


def plain_value(value: object) -> str:
    """YAML reads `yes` as true, and a file may write 1 as `1.0`."""
    text = str(value).strip().casefold()
    return _TRUTHS.get(text) or re.sub(r"^(-?\d+)\.0*$", r"\1", text)
