"""A judge on a scripted model."""

from crucible.core.config import Budget, ModelSpec
from crucible.core.records import Artifact
from crucible.llm.client import ModelClient
from crucible.verify.judge import judge

SOUND = {"reasons": "It adds them up.", "opinion": "sound"}


class Calls(dict):
    find, keep = dict.get, dict.__setitem__


def client_to(model, record=None, **budget):
    return ModelClient(
        {"judge": ModelSpec(**model)}, Budget(**budget), Calls() if record is None else record
    )


def vote(client, content="code"):
    [(_, finding)] = judge(client, "the task", [Artifact(task_id="t", content=content)])
    return finding
