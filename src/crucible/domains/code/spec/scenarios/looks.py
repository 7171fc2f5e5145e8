"""Turn a test's checks into looks at their operands, so that it holds no expected value."""

import ast
import re
from typing import Any

from crucible.domains.code.guest.literals import describe, is_plain, parse_node
from crucible.domains.code.guest.scenarios import SEEN
from crucible.domains.code.spec.scenarios.names import bound_names, is_from_solution, used_names
from crucible.domains.code.spec.scenarios.units import DEFINITIONS, Body, statements

_EQUAL = re.compile(
    r"assert(List|Dict|Tuple|Set|Sequence|MultiLine|Almost)?Equals?"
    r"|assert_\w*(equal|allclose)|isclose|allclose|array_equal"
)
_AS_ASSERT = {
    "assertTrue": "{0}",
    "assertFalse": "not ({0})",
    "assertIsNone": "({0}) is None",
    "assertIsNotNone": "({0}) is not None",
    "assertIs": "({0}) is ({1})",
    "assertIsNot": "({0}) is not ({1})",
    "assertIn": "({0}) in ({1})",
    "assertNotIn": "({0}) not in ({1})",
    "assertNotEqual": "({0}) != ({1})",
    "assertIsInstance": "isinstance({0}, {1})",
    "assertGreater": "({0}) > ({1})",
    "assertGreaterEqual": "({0}) >= ({1})",
    "assertLess": "({0}) < ({1})",
    "assertLessEqual": "({0}) <= ({1})",
    "assertCountEqual": "sorted({0}, key=repr) == sorted({1}, key=repr)",
}
_RAISES = ("raises", "assertRaises", "assertRaisesRegex")
_COMPARING_METHODS = ("startswith", "endswith", "issubset", "issuperset", "isdisjoint")
_MATCHING = ("match", "fullmatch", "search", *_COMPARING_METHODS)
NEARLY = 1e-6


def literal(node: ast.expr) -> str | None:
    text = describe(parse_node(node))
    return text if is_plain(text) else None


def called_name(node: ast.AST) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", getattr(function, "id", "")))


def dependent_names(body: Body, solution: set[str]) -> set[str]:
    """The solution's names, and the variables that it may have had a part in."""
    found = set(solution)
    for _ in range(3):
        for node in (inner for each in body for inner in ast.walk(each)):
            if isinstance(node, ast.Call) and variables(node.func) & found:
                found.update(
                    *(variables(a) for a in node.args if isinstance(a, ast.Name | ast.Attribute))
                )
            value = getattr(node, "value", None) or getattr(node, "iter", None)
            targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
            if targets[0] and value and variables(value) & found:
                found.update(*map(variables, targets))
    return found


def variables(node: ast.AST) -> set[str]:
    """An attribute of `self` counts as a variable of its own."""
    own = {
        f"self.{n.attr}"
        for n in ast.walk(node)
        if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == "self"
    }
    return own | {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and n.id != "self"}


class Looks(ast.NodeTransformer):
    def __init__(self, body: Body, solution: set[str]) -> None:
        self._dependent = dependent_names(body, solution)
        assigned = [
            n for n in body if isinstance(n, ast.Assign) and isinstance(n.targets[0], ast.Name)
        ]
        self._values = {
            name: node.value
            for node in assigned
            if (name := ast.unparse(node.targets[0])) not in self._dependent
            and name not in bound_names(n for n in body if n is not node)
        }
        self._caught: set[str] = set()
        self.expected: list[str | None] = []
        """For each look, the literal that the test wanted; None if it wanted something else."""
        self.tolerance = 0.0

    def script(self, body: Body) -> Body:
        module = self.visit(ast.Module(body, []))
        repeated = (ast.For, ast.While, ast.If, ast.Assert, ast.FunctionDef)
        kept = _without_unused(module.body, self._dependent)
        for node in (inner for each in kept for inner in ast.walk(each)):
            unread = called_name(node).startswith("assert") or isinstance(node, ast.Assert)
            if unread or (isinstance(node, repeated) and SEEN in used_names([node])):
                self.expected.append(None)
        return kept

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_ClassDef = visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Assert(self, node: ast.Assert) -> Any:
        return self._check(node.test)

    def visit_Expr(self, node: ast.Expr) -> Any:
        call = node.value
        name = called_name(call)
        if not isinstance(call, ast.Call):
            return node
        if name in _RAISES and (made := call.args[2 if _reads_wording(call) else 1 :]):
            if _reads_wording(call):
                self.expected.append(None)
            function, *args = made
            return self._raising([ast.Expr(ast.Call(function, args, call.keywords))], call.args[0])
        if name in _AS_ASSERT and len(call.args) >= _AS_ASSERT[name].count("{"):
            test = _AS_ASSERT[name].format(*map(ast.unparse, call.args))
            return self._check(ast.parse(test, mode="eval").body)
        return self._check(call) if _EQUAL.fullmatch(name) and name.startswith("assert") else node

    def visit_With(self, node: ast.With) -> Any:
        context = node.items[0].context_expr
        if called_name(context) in _RAISES and isinstance(context, ast.Call) and context.args:
            self._caught |= bound_names(node.items[:1])
            if _reads_wording(context):
                self.expected.append(None)
            others = node.items[1:]
            body: Body = [ast.copy_location(ast.With(others, node.body), node)]
            return self._raising(body if others else node.body, context.args[0])
        return self.generic_visit(node)

    def visit_Try(self, node: ast.Try) -> Any:
        gives_up = [n for n in (*node.body, *node.orelse) if _always_fails(n)]
        if gives_up and node.handlers and node.handlers[0].type:
            tried = [each for each in node.body if each not in gives_up]
            return self._raising(tried or [ast.Pass()], node.handlers[0].type)
        return self.generic_visit(node)

    def _raising(self, body: Body, kind: ast.expr) -> Body:
        name = ast.unparse(kind)
        self.expected.append(repr(f"raises {name}"))
        [block] = statements(
            f"try: pass\nexcept {name}: {SEEN}.append({f'raises {name}'!r})\n"
            f"else: {SEEN}.append('raises nothing')"
        )
        block.body = body  # type: ignore[attr-defined]
        return [block]

    def _check(self, test: ast.expr) -> Body:
        if used_names([test]) & self._caught:
            # It looks at an exception's wording, which differs between inputs.
            self.expected.append(None)
            return [ast.Pass()]
        match test:
            case ast.BoolOp(ast.And(), parts):
                return [look for part in parts for look in self._check(part)]
            case ast.Compare(
                ast.Call(args=[ast.BinOp(a, ast.Sub(), b)]) as gap,
                [ast.Lt() | ast.LtE()],
                [ast.Constant(float(bound))],
            ) if called_name(gap).endswith("abs"):
                self.tolerance = max(self.tolerance, bound)
                return self._equal(a, b)
            case ast.Compare(a, [ast.Eq()], [ast.Call(args=[b]) as near]) if (
                called_name(near) == "approx"
            ):
                self._loosen(near)
                return self._equal(a, b)
            case ast.Compare(a, [ast.Eq()], [b]) | ast.Compare(
                a, [ast.Is()], [ast.Constant() as b]
            ):
                return self._equal(a, b)
            case ast.Call(ast.Attribute(a, "equals"), [b]):
                return self._equal(a, b)
            case ast.Call(args=[a, b, *_]) if _EQUAL.fullmatch(called_name(test)):
                if re.search("lmost|close", called_name(test)):
                    self._loosen(test)
                return self._equal(a, b)
            case ast.UnaryOp(ast.Not(), subject):
                return self._truth(subject, wanted=False)
        return self._truth(test, wanted=True)

    def _truth(self, subject: ast.expr, *, wanted: bool) -> Body:
        tells = any(map(self._tells_the_answer, ast.walk(subject)))
        return self._look(f"bool({ast.unparse(subject)})", None if tells else str(wanted))

    def _tells_the_answer(self, node: ast.AST) -> bool:
        """Whether it sets the solution's answer against something, which the script must hold."""
        if isinstance(node, ast.Compare):
            return not isinstance(node.ops[0], ast.Is | ast.IsNot)
        if not isinstance(node, ast.Call) or called_name(node) in ("isinstance", "hasattr"):
            return False
        if variables(node.func) & self._dependent:
            return called_name(node) in _COMPARING_METHODS
        answers = [each for each in node.args if variables(each) & self._dependent]
        is_method = isinstance(node.func, ast.Attribute) and called_name(node) in _MATCHING
        return bool(answers) and (is_method or len(answers) < len(node.args))

    def _loosen(self, call: ast.Call) -> None:
        bounds = [NEARLY]
        given = {keyword.arg: keyword.value for keyword in call.keywords}
        if called_name(call) == "assertAlmostEqual" and call.args[2:]:
            given["places"] = call.args[2]
        for name, node in given.items():
            value = parse_node(node)
            if type(value) in (int, float):
                bounds.append(1.5 * 10.0**-value if name in ("places", "decimal") else value)
        self.tolerance = max(self.tolerance, *bounds)

    def _equal(self, *sides: ast.expr) -> Body:
        known = [self._values.get(ast.unparse(side), side) for side in sides]
        looked = [side for side in sides if variables(side) & self._dependent]
        looked = looked or [
            s for s, value in zip(sides, known, strict=True) if literal(value) is None
        ]
        if len(looked) != 1:
            return self._look(f"[{', '.join(map(ast.unparse, looked))}]", None)
        return self._look(ast.unparse(looked[0]), literal(known[looked[0] is sides[0]]))

    def _look(self, expression: str, expected: str | None) -> Body:
        self.expected.append(expected)
        return statements(f"{SEEN}.append({expression})")


def _reads_wording(raises: ast.Call) -> bool:
    matches = any(keyword.arg == "match" for keyword in raises.keywords)
    return matches or called_name(raises).endswith("Regex")


def _always_fails(node: ast.stmt) -> bool:
    match node:
        case ast.Assert(ast.Constant(False | 0)) | ast.Raise():
            return True
    return called_name(getattr(node, "value", node)) == "fail"


def _without_unused(body: Body, dependent: set[str]) -> Body:
    """Drop what only the checks needed, such as an expected value."""
    kept: Body = []
    for node in reversed(body):
        is_assignment = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        idle = isinstance(node, DEFINITIONS) or (is_assignment and not variables(node) & dependent)
        others = [each for each in body if isinstance(each, DEFINITIONS) and each is not node]
        defined = (
            bound_names([node])
            if isinstance(node, ast.Import | ast.ImportFrom) or is_assignment
            else {getattr(node, "name", "")}
        )
        wanted = used_names(kept)
        wanted |= used_names(each for each in others if getattr(each, "name", "") in wanted)
        if is_from_solution(node) and not any(each.asname for each in node.names):  # type: ignore[attr-defined]
            continue
        if not idle or defined & wanted or "*" in defined or is_from_solution(node):
            kept.insert(0, node)
    return kept
