"""Find the tests that a task lists, however its runner spells them."""

import re
from collections.abc import Iterable

from crucible.domains.patch.common import layout
from crucible.domains.patch.common.suite import Result
from crucible.domains.patch.common.working_copy import Changes, WorkingCopy


def named_files(listed: Iterable[str], copy: WorkingCopy, test_changes: Changes) -> list[str]:
    """The files that hold the listed tests, and those that the task's test patch changes."""
    files = {*copy.files, *test_changes}
    tests = [path for path in files if path.endswith(".py") and layout.is_for_testing(path)]
    modules = {layout.module_name(path, files): path for path in tests}
    modules |= {path.removesuffix(".py").replace("/", "."): path for path in tests}
    found = [path for path, file in test_changes.items() if file and layout.is_test_module(path)]
    bare = []
    for name in listed:
        dotted = re.sub(r"^\w+ \((.*)\)$", r"\1", name).split(".")
        prefixes = (".".join(dotted[:end]) for end in range(len(dotted), 0, -1))
        if (path := name.partition("::")[0]) in files:
            found.append(path)
        elif module := next(filter(modules.__contains__, prefixes), None):
            found.append(modules[module])
        elif name.isidentifier():
            bare.append(f"def {name}(")
    known = "".join(copy.read(path, test_changes) for path in set(found))
    if bare := [each for each in bare if each not in known]:
        texts = ((path, copy.read(path, test_changes)) for path in sorted(tests))
        found += (path for path, text in texts if any(each in text for each in bare))
    return list(dict.fromkeys(found))


def ids_by_name(listed: Iterable[str], results: Iterable[Result]) -> dict[str, list[str]]:
    """A name may stand for several tests, such as a class's, or for none that was reported."""
    known: dict[str, list[str]] = {}
    for result in results:
        holders = (result.id[: found.start()] for found in re.finditer(r"::|\.", result.id))
        for name in {result.id, *result.names, *holders}:
            known.setdefault(name, []).append(result.id)
    return {name: known.get(name, []) for name in listed}
