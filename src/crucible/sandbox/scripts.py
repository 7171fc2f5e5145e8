"""A guest that runs a script and reports whether it got through. `doctor` uses it."""

from crucible.sandbox.warm import emit


def attempt(script: str) -> None:
    try:
        exec(script, {})
    except BaseException as error:
        emit(f"stopped: {type(error).__name__}")
    else:
        emit("succeeded")
