"""Compile a coding task: derive what its text states, and try what a model drafts."""

import ast
import builtins
import keyword
import re
from dataclasses import dataclass, field
from functools import partial

from crucible.compiler import drafted_code
from crucible.compiler.drafting import Draft, Drafting
from crucible.compiler.examples import Example, read_examples
from crucible.compiler.results import Compiled, Obligation, sentences_of
from crucible.core.config import ModelSpec
from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.code.guest.hints import fits
from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.reading import definition, parse_stub

MAX_CHARACTERS = 50_000
_STRATEGIES = {
    "int": "st.integers(-1000, 1000)",
    "float": "st.floats(-1000, 1000)",
    "bool": "st.booleans()",
    "str": "st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=30)",
}


@dataclass
class CodeSpec:
    task_id: str
    entry_point: str
    prompt: str
    tests: list[Obligation] = field(default_factory=list)
    returns: Obligation | None = None
    strategies: Obligation | None = None
    drafted: list[tuple[Draft, Obligation]] = field(default_factory=list)


def compile_task(
    text: str, task_id: str, entry_point: str | None, model: ModelSpec | None, settings: Settings
) -> tuple[CodeSpec, Compiled]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A task may have {MAX_CHARACTERS:,} characters at most: split it.")
    text = text.replace("\xa0", " ")  # as pasted from a web page
    name = entry_point or _named_function(text)
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(
            f"The task {task_id}".strip()
            + " names no function: write `name(arguments)` in it, or give --entry-point."
        )
    stub = definition(tree := parse_stub(text), name)
    prose = _prose_in(tree, stub, text) if tree and stub else text
    stub = stub or _signature_in_prose(text, name)
    parameters = [argument.arg for argument in stub.args.args] if stub else []
    examples, dropped = _consistent(read_examples(prose, name, parameters), prose, name)
    spec = CodeSpec(task_id or name, name, text)
    spec.tests = [_test(example, prose, name) for example in examples]
    if stub:
        _derive_from_hints(spec, stub)
    if (
        spec.returns
        and stub
        and stub.returns
        and not all(fits(stub.returns, e.answer) for e in examples)
    ):
        dropped.append(spec.returns.model_copy(update={"note": "an example does not fit it"}))
        spec.returns = None
    drafting = Drafting(_sentences(prose, examples))
    if model:
        signature = f"{name}({ast.unparse(stub.args) if stub else '…'})"
        facts = "\n".join([f"The function is {signature}.", *(t.check for t in spec.tests[:10])])
        with drafted_code.Workbench(name, examples, settings) as bench:
            drafting.ask(model, drafted_code.FORMS, facts, bench.try_out, drafted_code.SINGLE)
    spec.drafted = drafting.kept
    if any(draft.kind == "strategies" for draft, _ in spec.drafted):
        spec.strategies = None
    derived = filter(None, [*spec.tests, spec.returns, spec.strategies])
    return spec, Compiled(
        task=spec.task_id,
        obligations=[*derived, *(obligation for _, obligation in spec.drafted)],
        dropped=dropped + drafting.dropped,
        uncheckable=drafting.uncheckable,
        problem=drafting.problem,
    )


def _named_function(text: str) -> str:
    tree = parse_stub(text)
    if defined := [
        node for node in (tree.body if tree else ()) if isinstance(node, ast.FunctionDef)
    ]:
        empty = [
            f
            for f in defined
            if not any(isinstance(n, ast.Return | ast.Yield) for n in ast.walk(f))
        ]
        return (empty or defined)[-1].name
    named = re.search(r"(?i)\bfunction,? (?:(?:named|called) [`'\"]?|[`'\"]|(?=\w+\())(\w+)", text)
    called = list(dict.fromkeys(re.findall(r"(?<![\w.])([A-Za-z_]\w+|f)\((?!s\))", text)))[:20]
    # Other functions may be mentioned: the task's own has the examples, and is no built-in one.
    called.sort(key=lambda name: (not read_examples(text, name, []), hasattr(builtins, name)))
    return named[1] if named else next(iter(called), "")


def _signature_in_prose(text: str, name: str) -> ast.FunctionDef | None:
    hint = r"\w+(?:\.\w+)*(?:\[[\w\[\], .|]*\])?"
    for match in re.finditer(
        rf"\b{name}\([^()\n]*\)(?: *-> *{hint}(?: *(?:\||or) *{hint})*)?", text
    ):
        if stub := definition(parse_stub(f"def {match[0].replace(' or ', ' | ')}:"), name):
            return stub
    return None


def _prose_in(tree: ast.Module, stub: ast.FunctionDef, text: str) -> str:
    """What a prompt that is code says: its comments, docstrings and assertions."""
    said = []
    for node in (*tree.body, *stub.body):
        match node:
            case ast.Expr(ast.Constant(str(words))):
                said.append(words)
            case ast.Assert():
                said.append(ast.unparse(node))
    inside = "\n".join(said)
    remarks = [remark for remark in re.findall(r"(?m)^[ \t]*#(.*)", text) if remark not in inside]
    return "\n\n".join(["\n".join(remarks), *said])


def _test(example: Example, prose: str, name: str) -> Obligation:
    quoted = " ".join(prose[example.start : example.end].split())
    return Obligation(name="example", quote=quoted, check=example.as_test(name))


def _consistent(
    examples: list[Example], prose: str, name: str
) -> tuple[list[Example], list[Obligation]]:
    kept, dropped = [], []
    for example in examples:
        if any(
            describe(o.args) == describe(example.args) and o.answer != example.answer
            for o in examples
        ):
            note = {"note": f"the task gives two answers for {describe(example.args)}"}
            dropped.append(_test(example, prose, name).model_copy(update=note))
        else:
            kept.append(example)
    return kept, dropped


def _sentences(prose: str, examples: list[Example]) -> list[str]:
    """All but the examples, and the headings that only introduce them."""
    for example in reversed(examples):
        before = re.sub(r"(?:>>>|assert)? *`?$", "", prose[: example.start])
        prose = f"{before}\n\n{prose[example.end :]}"
    prose = re.sub(r"(?im)^\W*(for|and|(for )?(examples?|e\.g))\W*\d*\W*$", "", prose)
    return sentences_of(re.split(r"\n\s*\n|\n\s*(?=[-*] |\d+[.)] |>>>)", prose))


def _derive_from_hints(spec: CodeSpec, stub: ast.FunctionDef) -> None:
    returns = f" -> {ast.unparse(stub.returns)}" if stub.returns else ""
    derived = partial(Obligation, quote=f"{stub.name}({ast.unparse(stub.args)}){returns}")
    if stub.returns:
        spec.returns = derived(name="returns", check=ast.unparse(stub.returns))
    # Examples show the valid inputs better: a hint says nothing of signs, lengths or alphabets.
    strategies = [_strategy(argument.annotation) for argument in stub.args.args]
    if strategies and all(strategies) and not spec.tests:
        spec.strategies = derived(name="strategies", check=f"[{', '.join(strategies)}]")


def _strategy(hint: ast.expr | None) -> str:
    if not isinstance(hint, ast.Subscript):
        return _STRATEGIES.get(ast.unparse(hint), "") if hint else ""
    parts = [
        *map(_strategy, hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice])
    ]
    outer = {
        "list": "st.lists({}, max_size=20)",
        "set": "st.sets({}, max_size=20)",
        "dict": "st.dictionaries({}, max_size=10)",
        "tuple": "st.tuples({})",
        "optional": "st.one_of(st.none(), {})",
    }.get(ast.unparse(hint.value).rpartition(".")[2].lower(), "")
    return outer.format(", ".join(parts)) if all(parts) else ""
