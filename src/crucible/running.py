"""Start a run from its config, keep each round as it ends, and say how it finished."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from crucible.contest import Contest
from crucible.core.config import RunConfig
from crucible.core.errors import CrucibleError, ModelsStopped, StoreError
from crucible.core.events import ModelCall
from crucible.core.hashing import digest, file_hashes
from crucible.core.protocols import Settings
from crucible.core.runs import Run
from crucible.core.steps import Steps
from crucible.domains.registry import domain_for
from crucible.examining import Examiner
from crucible.llm.door import Door
from crucible.loop import play
from crucible.measure.gate import Outcome
from crucible.measure.metrics import trend
from crucible.measure.results import Round, RunResult
from crucible.resources import Resources
from crucible.store.journal import Journal
from crucible.store.store import Store
from crucible.workers import Pool


class RunInterrupted(KeyboardInterrupt):
    def __init__(self, result: RunResult) -> None:
        self.result = result


def run_config(
    config: RunConfig,
    run: Run,
    earlier: Run | None,
    settings: Settings,
    store: Store,
    pool: Pool,
    say: Callable[[str], None],
) -> RunResult:
    """`earlier` is the run that this one resumes."""
    wanted, run = run, earlier or run
    journal, rounds = Journal(store, run.id), list[Round]()
    door, steps = Door(config.roles(), config.budget, journal), Steps(journal, run.seed)
    door.ledger.recall(call for call in journal.events(ModelCall) if call.role in door.roles)

    def announce(step: str) -> None:
        nonlocal run
        run = store.update_run(run, step=step)
        say(step)

    def keep(status: str, stop: str | None = None) -> RunResult:
        nonlocal run
        result = _result(run, contest, resources, rounds, status, stop)
        run = store.update_run(run, status=status, result=result.model_dump(mode="json"))
        return result

    resources = Resources(config, settings, pool, door, steps, announce)
    if earlier:  # before the arena is opened on what may be other files
        earlier.require_same(wanted.model_copy(update={"spec_hash": earlier.spec_hash}))
        if earlier.status == "finished":
            return RunResult.model_validate(earlier.result)
    arena = domain_for(config.kind).open(config, resources)
    if earlier:
        earlier.require_same(wanted.model_copy(update={"spec_hash": arena.spec_hash}))
    else:
        store.begin_run(run := run.model_copy(update={"spec_hash": arena.spec_hash}))
    steps.start_keeping()
    contest = Contest(arena, resources, journal, Examiner(run, store, resources))
    try:
        for finished in play(contest):
            rounds.append(finished)
            keep("unfinished")
    except ModelsStopped as stop:
        return keep("stopped", str(stop))
    except StoreError:
        raise
    except CrucibleError as error:
        keep("stopped", str(error))
        raise
    except KeyboardInterrupt:
        raise RunInterrupted(keep("interrupted", "The run was interrupted.")) from None
    result = keep("finished")
    journal.forget_steps()
    return result


def new_run(
    config: RunConfig, settings: Settings, seed: int | None, started_from: dict[str, Any]
) -> Run:
    """Its options are hashes of all that it depends on. A budget may change, and so be raised."""
    fields = config.model_dump(mode="json", exclude={"budget"})
    files = file_hashes(config.files())
    options = {f"`{name}`": digest(json.dumps(value)) for name, value in fields.items()}
    return Run(
        command="run",
        kind=config.kind,
        spec_hash="",
        sandbox=settings.confinement,
        seed=seed,
        seed_fixed=seed is not None,
        started_from=started_from,
        options=options | {f"{path} (by its hash)": value for path, value in files.items()},
    )


def _result(
    run: Run,
    contest: Contest[Any],
    resources: Resources,
    rounds: Sequence[Round],
    status: str,
    stop: str | None,
) -> RunResult:
    door = resources.door
    failures = [
        f"The {role} model failed {count} times: {reason}."
        for (role, reason), count in door.failures.items()
        if f"{reason}." != stop
    ]
    return RunResult(
        **run.model_dump(include={"kind", "spec_hash", "seed", "seed_fixed", "sandbox"}),
        run=run.id,
        simulated=resources.config.simulated,
        decision=rounds[0].decision if rounds else Outcome.HALTED,
        reasons=rounds[0].reasons if rounds else [f"Round 0 did not finish. {stop}"],
        rounds=list(rounds),
        trend=trend([each.metrics["attack_success"] for each in rounds]),
        status=status,
        problems=[stop, *failures] if stop else failures,
        roles={role: spec.name if spec else "off" for role, spec in door.roles.items()},
        spending={
            "calls": door.ledger.spent.calls,
            "tokens": door.ledger.spent.tokens,
            "dollars": door.ledger.spent.known_dollars,
        },
        protocol_hash=contest.protocol_hash,
    )
