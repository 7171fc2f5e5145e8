"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class Confinement(StrEnum):
    auto = "auto"
    none = "none"


DEFAULT_STORE = ".crucible"

StoreAt = Annotated[str, Option("--store", metavar="PATH_OR_URL", help="Where runs are kept.")]
Seed = Annotated[int | None, Option(help="Fix the held-out inputs. By default they are fresh.")]
WorkerCount = Annotated[int | None, Option(min=1, help="By default one for each core.")]
Rounds = Annotated[int | None, Option(min=0, help="Hardenings after round 0.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
SandboxChoice = Annotated[Confinement, Option(help="`none` runs untrusted code unconfined.")]
OutFile = Annotated[Path | None, Option(help="Write one JSON verdict for each input line.")]
JunitFile = Annotated[Path | None, Option(help="Write the verdicts as JUnit XML.")]
UseRouter = Annotated[bool, Option("--router", help="Skip the checks that have not paid before.")]
RouterRecall = Annotated[
    float | None, Option(min=0, max=1, help="The share of catches to keep. Implies --router.")
]
Debater = Annotated[
    str | None, Option("--model", metavar="PROVIDER:NAME", help="It argues against, in a debate.")
]
Opponent = Annotated[
    str | None, Option(metavar="PROVIDER:NAME", help="It argues for. By default, the same model.")
]
ClusterAt = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS", help="A Dask scheduler, in place of --workers."),
]
Resume = Annotated[str | None, Option(metavar="RUN", help="Go on with this run, or with `latest`.")]
