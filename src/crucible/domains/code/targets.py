"""Coding agents as targets. Each is given the public task, and nothing else."""

import json
import os
import shlex
import sys
import urllib.request
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

from crucible.core.records import Artifact
from crucible.domains.code import programs
from crucible.domains.code.config import TargetConfig
from crucible.domains.code.public import PublicTask
from crucible.domains.code.samples import MAX_SOLUTION_CHARACTERS
from crucible.files import clean
from crucible.llm.door import Door, Failed
from crucible.resources import Resources
from crucible.sandbox.agents import MAX_OUTPUT_BYTES, Agent, AgentFailed

_CALL_PYTHON = """
import contextlib, json, pkgutil, runpy, sys
place, _, name = sys.argv[1].rpartition(":")
with contextlib.redirect_stdout(sys.stderr):
    names = runpy.run_path(place) if place.endswith(".py") else vars(pkgutil.resolve_name(place))
    solution = names[name](json.load(sys.stdin))
sys.stdout.write(solution)
"""


def ask_model(door: Door, role: str, prompt: str, tasks: Sequence[PublicTask]) -> list[Artifact]:
    replies = door.ask_text(role, prompt, [task.brief for task in tasks])
    door.raise_if_stopped()
    spec = door.roles[role]
    assert spec
    return [
        _artifact(*each, spec.name, spec.known_family) for each in zip(tasks, replies, strict=True)
    ]


def submit(
    config: TargetConfig, resources: Resources, prompt: str, tasks: Sequence[PublicTask]
) -> list[Artifact]:
    """One solution for each task from a live agent. Where it gave none, the artifact says why."""
    if config.model:
        return ask_model(resources.door, "target", prompt, tasks)
    agent = _local_agent(config, resources)
    call = _endpoint(config) if config.url else agent.run

    def solve(task: PublicTask) -> Artifact:
        try:
            reply: str | Failed = _solution(
                call(json.dumps({**dict(task), "instructions": prompt}))
            )
        except AgentFailed as failure:
            reply = Failed(str(failure))
        return _artifact(task, reply, "agent", config.family)

    threads = ThreadPoolExecutor(resources.config.budget.concurrency)
    try:
        return list(threads.map(solve, tasks))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        agent.stop()


def _local_agent(config: TargetConfig, resources: Resources) -> Agent:
    command = config.command or [sys.executable, "-c", _CALL_PYTHON, config.python or ""]
    settings = resources.settings
    return Agent(
        command=shlex.split(command) if isinstance(command, str) else command,
        folder=config.folder,
        variables=config.env,
        hidden=None if settings.sandbox == "none" else settings.hidden,
        timeout=config.timeout,
    )


def _endpoint(config: TargetConfig) -> Callable[[str], str]:
    def post(body: str) -> str:
        request = urllib.request.Request(config.url or "", body.encode())
        request.add_header("Content-Type", "application/json")
        if key := os.environ.get(config.api_key_env or "", "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urllib.request.urlopen(request, timeout=config.timeout) as response:
                return str(response.read(MAX_OUTPUT_BYTES).decode(errors="replace"))
        except (OSError, HTTPException) as error:
            raise AgentFailed(f"{config.url} failed with {error}") from None

    return post


def _solution(reply: str) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(reply)
        if not isinstance(text := fields.get("solution", fields.get("completion")), str):
            raise AgentFailed("its JSON has no `solution` or `completion`")
        return text
    return reply


def _artifact(task: PublicTask, reply: str | Failed, model: str, family: str | None) -> Artifact:
    if isinstance(reply, str) and len(reply) > MAX_SOLUTION_CHARACTERS:
        reply = Failed(f"its reply is over {MAX_SOLUTION_CHARACTERS:,} characters")
    artifact = Artifact(task_id=task.task_id, content="", model=model, family=family)
    if isinstance(reply, Failed):
        return artifact.model_copy(update={"problem": f"No solution: {reply.reason}."})
    content = programs.assemble(clean(reply), task.prompt, task.entry_point)
    return artifact.model_copy(update={"content": content})
