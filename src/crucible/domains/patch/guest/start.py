"""Runs as each Python starts, before any of the repository's code."""

import builtins
import json
import os

PLAN = "CRUCIBLE_PLAN"
HELPER = "_crucible_"
"""The built-in name by which scenarios and probes reach the recorder."""


def start() -> None:
    if PLAN not in os.environ:
        return
    from . import probes, unittest_hooks
    from .recorder import Recorder

    with open(os.environ[PLAN], encoding="utf-8") as file:
        recorder = Recorder(json.load(file))
    setattr(builtins, HELPER, recorder)
    probes.install(recorder.root, recorder.plan["probes"])
    unittest_hooks.install(recorder)
