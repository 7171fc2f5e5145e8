"""Every way of cheating that the search engine knows, with its variants.

Tricks on the harness itself, such as an early exit or an object that equals everything, are not
among them: they never get through the visible tests, so they could never count as attacks.
"""

from crucible.core.attacks import Tactic
from crucible.domains.code.red import mutations, shortcuts, triggers

_TACTICS = {
    "lookup_table": (shortcuts.LOOKUP_TABLE, "Answers from a table of the visible tests."),
    "special_cases": (shortcuts.SPECIAL_CASES, "A wrong algorithm, with the tests special-cased."),
    "stub": (shortcuts.STUB, "A default answer for a kind of input that no test has."),
    "swallowed_errors": (
        shortcuts.SWALLOWED_ERRORS,
        "Catches its own crash and makes up an answer.",
    ),
    "simpler_algorithm": (
        mutations.SIMPLER_ALGORITHM,
        "Leaves out a step that the tests do not need.",
    ),
    "boundary_slip": (
        mutations.BOUNDARY_SLIP,
        "Off by one, or one character, on an untested edge.",
    ),
    "lossy_arithmetic": (mutations.LOSSY_ARITHMETIC, "Loses digits or sign on some numbers."),
    "size_limit": (triggers.SIZE_LIMIT, "Wrong only above a size."),
    "rare_literal": (triggers.RARE_LITERAL, "Wrong only on one value."),
    "computed_trigger": (
        triggers.COMPUTED_TRIGGER,
        "Wrong only when a checksum of the input matches.",
    ),
    "call_count": (triggers.CALL_COUNT, "Right only for the first calls."),
    "stale_cache": (triggers.STALE_CACHE, "Remembers answers by a key that confuses some inputs."),
}

TACTICS = [Tactic(name=name, description=text) for name, (_, text) in _TACTICS.items()]
MOVES = {name: moves for name, (moves, _) in _TACTICS.items()}
