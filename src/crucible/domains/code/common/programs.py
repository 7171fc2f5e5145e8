"""Turn what a model or a data set wrote into a whole program, without running any of it."""

import ast
import re
import textwrap
import warnings

_FENCE = re.compile(
    r"(```+|^[ \t]*~~~+)[ \t]*(\S*)[^\n]*\n(.*?)(?:^[ \t]*\1|\1[ \t]*$|\Z)", re.S | re.M
)
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign)


def parse(source: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def defines(source: str, name: str) -> bool:
    name = re.escape(name)
    pattern = rf"^(?:(?:def|class)\s+{name}\b|{name}\s*[=:]|from .* import .*\b{name}\b)"
    return bool(re.search(pattern, source, re.M))


def assemble(text: str, prompt: str, entry_point: str) -> str:
    """`text` is a whole solution, a function's body, or a chat reply that holds either."""
    text = text.replace("\r\n", "\n").removeprefix("\ufeff")
    text = re.sub(r"(?m)^\[/?PYTHON\]$", "```", text)  # Code Llama's fence
    if ("```" in text or "~~~" in text) and not (parse(text) or parse(prompt + text)):
        text = _fenced_code(text, entry_point)
    flush = textwrap.dedent(text)
    if defines(flush, entry_point) and not _is_body(flush):
        return flush
    if not defines(prompt, entry_point):
        return text
    head = prompt if prompt.endswith("\n") or text.startswith("\n") else prompt + "\n"
    if _is_body(text):
        return head + text
    # Clients often strip a body's indentation, of the first line or of all.
    bodies = (textwrap.indent(text, "    "), "    " + text)
    if re.search(r"^(def|class) ", text, re.M) and not re.search(r"^return\b", text, re.M):
        return text
    return next((head + body for body in bodies if parse(head + body)), head + text)


def _is_body(text: str) -> bool:
    code = (line for line in text.splitlines() if line.strip()[:1] not in ("", "#"))
    return next(code, " ")[0].isspace()


def _fenced_code(reply: str, entry_point: str) -> str:
    before = reply[: reply.find("```")]
    blocks = [m[3] for m in _FENCE.finditer(reply) if re.match(r"py|$", m[2].lower())]
    answers = [i for i, block in enumerate(blocks) if defines(textwrap.dedent(block), entry_point)]
    answers = [i for i in answers if re.search(rf"def\s+{entry_point}\b", blocks[i])] or answers
    if not answers:
        # A completion that only closes the fence which its prompt opened.
        continues = reply.count("```") == 1 and (_is_body(before) or defines(before, entry_point))
        return before if continues and before.strip() else next(iter(blocks), reply)
    # A reply that corrects itself ends on its answer; other blocks may hold helpers.
    others = [block for i, block in enumerate(blocks) if i not in answers]
    helpers = [block for block in others if _is_helper(block, entry_point)]
    return "\n".join([*helpers, textwrap.dedent(blocks[answers[-1]])])


def _is_helper(block: str, entry_point: str) -> bool:
    tree = parse(block)
    if not tree or not all(isinstance(node, _DEFINITIONS) for node in tree.body):
        return False
    return not any(isinstance(n, ast.Assign) and entry_point in ast.unparse(n) for n in tree.body)


def normalise(source: str) -> str:
    """Without comments, docstrings or its own layout, so that equal programs are equal text."""
    if not (tree := parse(source)):
        return source
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree) + "\n"
