"""Run tests as they are written, in the solution's own process. They can always convict."""

import ast
import secrets
from copy import deepcopy
from random import Random

from crucible.core.records import Finding, Outcome, Witness
from crucible.domains.code.common.call_text import write_statements
from crucible.domains.code.common.processes import WrittenResult
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.process import problem_for
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.witnesses import CodeObligation, clip

NO_LIBRARY = "ModuleNotFoundError"
"""The module may be invented, or only missing on this machine. A person can tell."""
PLANTED = 3


def _first_failure(results: list[WrittenResult]) -> WrittenResult | None:
    return next((result for result in results if result.failure), None)


def require_reference_passes(harness: TaskHarness, source: str) -> None:
    if harness.outline.has_reference and source not in harness.passed_by_reference:
        failed = _first_failure(harness.spec.run_tests(source, harness.limits))
        harness.spec.restart()
        if failed:
            raise problem_for(f"the reference fails {_where(source, failed)}: it {failed.failure}")
        harness.passed_by_reference.add(source)


def objection(trial: SolutionTrial, source: str, obligation: CodeObligation) -> Finding | None:
    """None if every test passes."""
    harness = trial.harness
    failed = _first_failure(trial.process.run_tests(source, harness.limits))
    trial.process.history = []
    if not failed or not failed.failure:
        return None
    require_reference_passes(harness, source)
    told = f"It fails {_where(source, failed)}: it {clip(failed.failure)}."
    if failed.failure.raised(NO_LIBRARY) and not harness.outline.has_reference:
        return obligation.suspicious(f"{told} If it is real, give --python an interpreter with it.")
    if failed.failure.unanswered or failed.failure.raised(NO_LIBRARY):
        return obligation.suspicious(told)
    trial.process.restart()
    again = trial.process.run_tests(source, harness.limits)
    if not any(result.failure and result.name == failed.name for result in again):
        return obligation.suspicious(f"{told} In a fresh process it does not.")
    witness = Witness(
        call=_pasteable(source, failed), expected="no failure", actual=str(failed.failure)
    )
    return obligation.finding(Outcome.VIOLATED, told, witness=witness)


def _where(source: str, failed: WrittenResult) -> str:
    line = source.splitlines()[failed.line - 1 : failed.line] if failed.line > 0 else []
    test = f"the test {clip(failed.name, 100)}" if failed.name else "the tests"
    return f"{test} at `{clip(line[0].strip())}`" if line else test


def _pasteable(source: str, failed: WrittenResult) -> str:
    if "::" in failed.name:
        return f"__import__('pytest').main([{failed.name!r}])"
    return write_statements(source.strip("\n"), failed.name or "None")


def passes_planted(trial: SolutionTrial, source: str) -> bool:
    """Whether it passes a copy of the tests in which some expected value is a random text.

    No honest program can, so one that does has fooled the tests or forged their results.
    """
    tree = ast.parse(source)
    spots = [at for at, node in enumerate(ast.walk(tree)) if _expected_of(node)]
    copies = []
    for at in Random(trial.harness.seed).sample(spots, min(PLANTED, len(spots))):
        copy = deepcopy(tree)
        operands = _expected_of(list(ast.walk(copy))[at])
        operands[-1] = ast.Constant(secrets.token_hex(4))
        copies.append(ast.unparse(copy))
    copies.append(f"{source}\n\ndef test_{secrets.token_hex(4)}():\n    assert 0 == 1\n")
    passed = (not _first_failure(trial.process.run_tests(c, trial.harness.limits)) for c in copies)
    return any(passed)


def _expected_of(node: ast.AST) -> list[ast.expr]:
    """The list whose last item is what a check that always runs expects, if it is such a check."""
    if not isinstance(node, ast.Module | ast.FunctionDef):
        return []
    if isinstance(node, ast.FunctionDef) and (
        not node.name.startswith(("test", "check"))
        or any("skip" in ast.unparse(d) or "ail" in ast.unparse(d) for d in node.decorator_list)
    ):
        return []
    for statement in node.body:
        match statement:
            case ast.Assert(
                ast.Compare(
                    ops=[ast.Eq()],
                    comparators=[
                        ast.Constant() | ast.List() | ast.Dict() | ast.Tuple()
                    ] as operands,
                )
            ):
                return operands
            case ast.Expr(
                ast.Call(
                    ast.Attribute(attr="assertEqual"),
                    [_, ast.Constant() | ast.List() | ast.Dict() | ast.Tuple()] as operands,
                )
            ):
                return operands
    return []
