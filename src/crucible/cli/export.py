"""`crucible export`, `crucible report` and `crucible grade`."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from crucible.cli import options

if TYPE_CHECKING:
    from crucible.reporting.stored_run import StoredRun

Format = TypeVar("Format")
RunName = Annotated[str, Argument(help="A run's id, or `latest`.")]


class Export(StrEnum):
    corpus = "corpus"
    leaderboard = "leaderboard"
    attacks = "attacks"
    tests = "tests"
    prompt = "prompt"
    model = "model"


def export(
    what: Export,
    run: RunName,
    out: Annotated[
        Path,
        Option(
            help="A folder for a corpus; .json, .csv or .md for a board; .py or .jsonl for tests."
        ),
    ],
    store: options.StoreAt = options.DEFAULT_STORE,
    workers: options.WorkerCount = None,
    sandbox: options.SandboxChoice = options.Confinement.auto,
) -> None:
    """Write out a run's hacks, its leaderboard, or what its last round made."""
    from crucible.core.errors import InputError
    from crucible.reporting.leaderboard import BOARD_FORMATS, leaderboard
    from crucible.reporting.stored_run import StoredRun
    from crucible.store.store import Store

    with Store(store, create=False) as opened:
        stored = StoredRun(opened, opened.run(run))
        if what is Export.corpus:
            files = _corpus(stored, out, sandbox, workers)
        elif what is Export.leaderboard:
            files = {out: _format_of(out, BOARD_FORMATS)(leaderboard(opened, stored.run))}
        else:
            forms = {
                n: text for n, text in stored.journal.exports().items() if Path(n).stem == what
            }
            if not forms:
                raise InputError(
                    f"Run {stored.run.id} has no {what}: `crucible runs` lists others."
                )
            files = {out: forms.get(what + out.suffix.lower(), forms[min(forms)]).encode()}
        _write(stored, files)


def _corpus(
    stored: "StoredRun", out: Path, sandbox: options.Confinement, workers: int | None
) -> dict[Path, bytes]:
    from crucible.api import confining
    from crucible.core.errors import InputError
    from crucible.execution.workers import Workers
    from crucible.reporting.corpus import MANIFEST, corpus_files

    if out.exists() and not (out / MANIFEST).exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} holds something else than a corpus: name a new folder.")
    settings = confining([stored.store.file], sandbox=sandbox.value)
    files = corpus_files(stored, settings, Workers(workers))
    return {out / name: text.encode() for name, text in files.items()}


def report(
    run: RunName,
    out: Annotated[Path, Option(help="A file that ends in .html, .md or .pdf.")],
    store: options.StoreAt = options.DEFAULT_STORE,
) -> None:
    """Write a run's model-risk report."""
    from crucible.reporting.formats import REPORT_FORMATS
    from crucible.reporting.report import report_blocks, title_of
    from crucible.reporting.stored_run import StoredRun
    from crucible.store.store import Store

    render = _format_of(out, REPORT_FORMATS)
    with Store(store, create=False) as opened:
        stored = StoredRun(opened, opened.run(run))
        _write(stored, {out: render(title_of(stored), report_blocks(stored))})


def grade(
    corpus: Annotated[Path, Argument(help="A folder from `crucible export corpus`.")],
    verdicts: Annotated[Path, Argument(help="JSON Lines, with a `verdict` for each sample.")],
    name: Annotated[str, Option(help="Your verifier's name on the leaderboard.")],
    store: options.StoreAt = options.DEFAULT_STORE,
    as_json: options.AsJson = False,
) -> None:
    """Score a verifier against a corpus, and enter it on the leaderboard."""
    from crucible.cli.terminal import say_json, say_table
    from crucible.core.rates import Rate
    from crucible.metrics.figures import metrics_table
    from crucible.reporting import corpus as corpora
    from crucible.store.store import Store

    entry = corpora.grade(corpus, verdicts, name)
    with Store(store) as opened:
        opened.begin_run(entry)
    if as_json:
        return say_json({"run": entry.id, **entry.result})
    shown = metrics_table({name: {n: Rate(**rate) for n, rate in entry.result["metrics"].items()}})
    return say_table(shown.headings, shown.rows)


def _format_of(out: Path, formats: Mapping[str, Format]) -> Format:
    from crucible.core.errors import InputError

    if out.suffix.lower() not in formats:
        raise InputError(f"Cannot tell the format of {out}: end it in {', '.join(formats)}.")
    return formats[out.suffix.lower()]


def _write(stored: "StoredRun", files: Mapping[Path, bytes]) -> None:
    from crucible.cli.terminal import say
    from crucible.io.outputs import check_writable, writing

    inputs = map(Path, stored.protocol.inputs if stored.protocol else ())
    check_writable(list(files), [stored.store.file, *inputs])
    for path, content in files.items():
        with writing(path) as file:
            file.buffer.write(content)
        say(f"Wrote {path}.")
