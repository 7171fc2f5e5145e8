"""A model's checks for a coding task: the forms that they take, and their trial in the sandbox."""

import ast
import json
from collections.abc import Sequence
from typing import Self

from crucible.compiler.drafting import Draft, Trial
from crucible.compiler.examples import Example
from crucible.core.examination import Settings
from crucible.domains.code.common.programs import assemble, defines, parse
from crucible.domains.code.guest.drafts import PRELUDE
from crucible.domains.code.guest.literals import describe
from crucible.sandbox.host import Sandbox

SINGLE = ("strategies", "precondition", "reference")
"""A task has one of each at most, and the later ones are tried with the earlier."""
SECONDS = 10
FORMS = f"""`check` is Python, after `{"; ".join(PRELUDE)}`. By `kind`:
strategies: a Hypothesis strategy for each argument, as `[st.lists(st.integers(0, 99))]`
precondition: true of valid arguments, as `lambda xs: len(xs) > 0`
invariant: true of every right result, as `lambda result, xs: result in xs`
relation: other arguments, and how the two results compare, as \
`Relation(transform=lambda xs: xs + xs, holds=lambda first, second: first == second)`
reference: a whole, right implementation"""


def expression_of(draft: Draft) -> str | None:
    """Rewritten from its syntax tree, so that in the spec it can be nothing more."""
    match (tree := parse(draft.check.strip().strip("`"))) and tree.body:
        case [ast.Expr(value)]:
            return ast.unparse(value)
    return None


def reference_of(draft: Draft, name: str, maker: str) -> str | None:
    """A function that returns the reference, so that its names stay its own."""
    source, wrapper = assemble(draft.check, "", name), ast.parse(f"def {maker}(): return {name}")
    if not defines(source, name) or not (tree := parse(source)):
        return None
    function = wrapper.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body[:0] = tree.body
    return ast.unparse(wrapper)


class Workbench:
    def __init__(self, name: str, examples: Sequence[Example], settings: Settings) -> None:
        self._name, self._examples = name, describe([(e.args, e.answer) for e in examples])
        self._sandbox = Sandbox(
            ("crucible.domains.code.guest.drafts", "hypothesis.strategies"), settings
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sandbox.close()

    def try_out(self, draft: Draft, kept: Sequence[Draft]) -> Trial:
        if draft.kind not in (*SINGLE, "invariant", "relation"):
            return Trial(False, f"there is no kind {draft.kind!r}")
        given = {each.kind: self._source(each) for each in kept if each.kind in SINGLE}
        if draft.kind in given:
            return Trial(False, f"the task already has its {draft.kind}")
        if not (source := self._source(draft)):
            wanted = f"defines {self._name}" if draft.kind == "reference" else "is one expression"
            return Trial(False, f"it is not Python that {wanted}")
        self._sandbox.restart()
        lines, ending = self._sandbox.ask(
            "try_out", draft.kind, source, given, self._examples, cpu=SECONDS
        )
        try:
            sound, note = json.loads(lines[-1])
        except (IndexError, ValueError, TypeError):
            return Trial(False, f"it {ending.value}")
        return Trial(sound is True, str(note)[:400])

    def _source(self, draft: Draft) -> str | None:
        if draft.kind != "reference":
            return (expression := expression_of(draft)) and f"drafted = {expression}"
        made = reference_of(draft, self._name, "made")
        return made and f"{made}\ndrafted = made()"
