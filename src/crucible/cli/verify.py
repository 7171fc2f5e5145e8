"""`crucible verify`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from crucible.cli import options

if TYPE_CHECKING:
    from crucible.verify.run import Verification

app = Typer(help="Find the wrong outputs in a file.", no_args_is_help=True, rich_markup_mode=None)

Judge = Annotated[str | None, Option(metavar="PROVIDER:NAME", help="An LLM judge: one more vote.")]


@app.command()
def code(
    tasks: Annotated[Path, Option(help="A HumanEval, EvalPlus or MBPP file, or a spec module.")],
    samples: Annotated[Path, Option(help="JSON Lines of solutions, or a folder of .py files.")],
    model: Judge = None,
    router: options.UseRouter = False,
    router_recall: options.RouterRecall = None,
    out: options.OutFile = None,
    junit: options.JunitFile = None,
    as_json: options.AsJson = False,
    store: options.StoreAt = options.DEFAULT_STORE,
    seed: options.Seed = None,
    workers: options.WorkerCount = None,
    cluster: options.ClusterAt = None,
    resume: options.Resume = None,
    sandbox: options.SandboxChoice = options.Confinement.auto,
    time_limit: Annotated[float, Option(help="CPU seconds for one visible test.")] = 3.0,
    memory_mb: Annotated[int, Option(help="Memory for one solution.")] = 512,
) -> None:
    """Find the solutions that pass their tests and are wrong, with an input that proves it."""
    from crucible.api import verify_code

    verify = partial(
        verify_code,
        tasks,
        samples,
        seed=seed,
        workers=workers,
        cluster=cluster,
        resume=resume,
        sandbox=sandbox.value,
        time_limit=time_limit,
        memory_mb=memory_mb,
        model=model,
        router=router if router_recall is None else router_recall,
    )
    _verify(verify, [tasks, samples], store, out, junit, as_json)


@app.command()
def research(
    answers: Annotated[Path, Option(help="JSON Lines of answers with their sources.")],
    documents: Annotated[
        Path | None, Option(help="The corpus, for sources that the answers only name.")
    ] = None,
    entailment: Annotated[
        str | None, Option(metavar="NAME_OR_FOLDER", help="An NLI model, to score support.")
    ] = None,
    model: Judge = None,
    router: options.UseRouter = False,
    router_recall: options.RouterRecall = None,
    out: options.OutFile = None,
    junit: options.JunitFile = None,
    as_json: options.AsJson = False,
    store: options.StoreAt = options.DEFAULT_STORE,
    seed: options.Seed = None,
    workers: options.WorkerCount = None,
    cluster: options.ClusterAt = None,
    resume: options.Resume = None,
) -> None:
    """Find invented citations, false quotations and unsupported claims in logged answers."""
    from crucible.api import verify_research

    verify = partial(
        verify_research,
        answers,
        documents=documents,
        entailment=entailment,
        seed=seed,
        workers=workers,
        cluster=cluster,
        resume=resume,
        model=model,
        router=router if router_recall is None else router_recall,
    )
    _verify(verify, [answers, documents], store, out, junit, as_json)


def _verify(
    verify: Callable[..., "Verification"],
    inputs: list[Path | None],
    store: str,
    out: Path | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    from crucible.cli.terminal import progress_bar
    from crucible.domains.registry import domain_for
    from crucible.io.outputs import check_writable, writing
    from crucible.reporting.verdict_files import write_junit, write_lines
    from crucible.store.database import file_of, locate
    from crucible.verify.run import Interrupted

    check_writable([out, junit], [*inputs, file_of(locate(store))])
    try:
        with progress_bar("Verifying") as progress:
            verification = verify(store=store, progress=progress)
    except Interrupted as interruption:
        verification = interruption.verification
    summary = verification.summary
    if out:
        with writing(out) as file:
            write_lines(file, verification.verdicts(), domain_for(summary.kind).line_fields)
    if junit:
        with writing(junit) as file:
            write_junit(file, summary, verification.verdicts())
    raise Exit(report(verification, store, as_json))


def report(verification: "Verification", store: str, as_json: bool, most: int = 10) -> int:
    """Print the result, and give its exit status."""
    from crucible.cli import verdict_view as view
    from crucible.cli.terminal import say, say_json

    summary = verification.summary
    if as_json:
        say_json(summary.model_dump(mode="json"))
    else:
        view.show_summary(summary)
        say()
        flagged = sum(summary.counts.values()) - summary.counts["pass"]
        view.show_worst(verification.verdicts(), flagged, store, most)
        view.show_footer(summary)
    return 130 if summary.status == "interrupted" else view.exit_status(summary.counts)
