"""The public functions."""

from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from crucible.core.errors import InputError
from crucible.core.protocols import SandboxMode, Settings
from crucible.domains.code.samples import read_samples
from crucible.domains.code.task_files import read_tasks
from crucible.replaying import Replay, replay_verdict
from crucible.sandbox.availability import require_sandbox
from crucible.store.database import DEFAULT_STORE, file_of, locate
from crucible.store.store import Store
from crucible.verification import Progress, Verification, Verifying
from crucible.workers import Workers


def verify_code(
    tasks: str | PathLike[str],
    samples: str | PathLike[str],
    *,
    store: str | PathLike[str] = DEFAULT_STORE,
    seed: int | None = None,
    workers: int | None = None,
    sandbox: SandboxMode = "auto",
    time_limit: float = 3.0,
    memory_mb: int = 512,
    progress: Progress | None = None,
) -> Verification:
    """Find the samples that are wrong, as `crucible verify code` does.

    Raises `CrucibleError` if a file cannot be used at all, or if this machine has no sandbox.
    """
    url, pool = locate(str(store)), Workers(workers)
    settings = confining(
        [Path(tasks), Path(samples), file_of(url)],
        sandbox=sandbox,
        time_limit=time_limit,
        memory_mb=memory_mb,
    )
    sealed = read_tasks(Path(tasks), settings)
    artifacts = read_samples(Path(samples), {name: task.public for name, task in sealed.items()})
    texts = {name: task.model_dump_json() for name, task in sealed.items()}
    with Store(str(store)) as opened:
        return Verifying("code", texts, opened, settings).verify(artifacts, pool, seed, progress)


def replay(
    verdict: str, *, store: str | PathLike[str] = DEFAULT_STORE, sandbox: SandboxMode = "auto"
) -> Replay:
    """Reach a stored verdict again, as `crucible replay` does."""
    with Store(str(store), create=False) as opened:
        return replay_verdict(opened, verdict, confining([opened.file], sandbox=sandbox))


def confining(secrets: list[Path | None], **options: object) -> Settings:
    """Settings that hide these paths, on a machine that can honour them."""
    hidden = tuple(str(path.resolve()) for path in secrets if path)
    try:
        settings = Settings.model_validate({"hidden": hidden, **options})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}.") from None
    require_sandbox(settings)
    return settings
