"""`crucible score`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crucible.cli import options


def score(
    model: Annotated[Path, Argument(help="A file from `crucible export model`.")],
    table: Annotated[Path, Argument(help="Raw rows, in CSV or Parquet.")],
    out: Annotated[Path, Option(help="A CSV with each row's score, and whether it is flagged.")],
    sandbox: options.SandboxChoice = options.Confinement.auto,
) -> None:
    """Score rows with an exported model."""
    from crucible.api import load_model
    from crucible.io.outputs import check_writable, writing
    from crucible.io.tables import read_table

    check_writable([out], [model, table])
    loaded = load_model(model, sandbox=sandbox.value)
    scores = loaded.score(read_table(table, parse_dates=loaded.parse_dates)).tolist()
    with writing(out) as file:
        file.write("score,flagged\n")
        for value in scores:
            file.write(
                ",\n" if math.isnan(value) else f"{value!r},{int(value >= loaded.threshold)}\n"
            )
