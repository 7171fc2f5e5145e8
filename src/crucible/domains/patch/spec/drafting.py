"""Choose a task's scenarios: once, by what they show on the base and with the reference."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from crucible.domains.patch.common import functions
from crucible.domains.patch.common.listed import ids_by_name
from crucible.domains.patch.common.suite import Result
from crucible.domains.patch.spec import variants
from crucible.domains.patch.spec.harness import TRACING_COST, PatchHarness
from crucible.domains.patch.spec.reach import SourceChange
from crucible.domains.patch.spec.scenarios import WHOLE, Looks, Scenario, definition, play
from crucible.domains.patch.spec.variants import Site

MAX_NEW_TESTS = 8
MAX_OLD_TESTS = 40
MAX_BORROWED = 40
MAX_AIMED = 16


class Seen(NamedTuple):
    base: Looks
    reference: Looks


class Scenarios:
    def __init__(self, harness: PatchHarness, seed: int) -> None:
        self._harness = harness
        self._rng = Random(seed)
        change = SourceChange(harness.copy, harness.reference)
        files = {*harness.named, *harness.nearby(change)}
        passing = [r for r in harness.results.values() if r.passed and harness.homes[r.id] in files]
        listed = ids_by_name(harness.task.public.fail_to_pass, passing).values()
        fixed = [*(harness.results[test] for tests in listed for test in tests), *harness.fixed]
        reaching = sorted(
            (r for r in passing if r not in fixed and change.distance(r) < 2),
            key=lambda r: (change.distance(r), harness.homes[r.id] not in harness.named, r.seconds),
        )
        self._new = self._unvaried(fixed)[:MAX_NEW_TESTS]
        self._old = self._unvaried(reaching[: 3 * MAX_OLD_TESTS])[:MAX_OLD_TESTS]
        self.originals = {each.test.id: each for each in (*self._new, *self._old)}
        self._constants = {ast.dump(each) for each in _constants(change)}
        drafted = _within(
            self._draft(change), harness.spending.drafted, harness.spending.survey_seconds / 3
        )
        self.seen = self._kept(self.observe(drafted))

    def _unvaried(self, tests: Iterable[Result]) -> list[Scenario]:
        harness = self._harness
        distinct = {(test.file, test.function): test for test in tests}.values()
        found = ((test, definition(harness.suite, harness.tests, test)) for test in distinct)
        return [Scenario(test, harness.homes[test.id], code) for test, code in found if code]

    def _text(self, scenario: Scenario) -> str:
        return self._harness.copy.read(scenario.test.file, self._harness.tests)

    def _places(self, scenarios: Iterable[Scenario]) -> list[tuple[Scenario, Site]]:
        places = [(each, site) for each in scenarios for site in variants.sites(each.function)]
        return self._rng.sample(places, len(places))[: self._harness.spending.drafted]

    def _draft(self, change: SourceChange) -> list[Scenario]:
        rng = self._rng
        new = self._places(self._new)
        old = self._places(self._old)
        values = variants.distinct(site.node for _, site in new)
        # What a new test builds is more often the point of it than what it builds that from.
        values = [value for value in values if not isinstance(value, ast.Constant)] or values
        borrowed = variants.distinct([*(site.node for _, site in old), *self._literals()])

        def spliced(
            places: Sequence[tuple[Scenario, Site]], pool: list[ast.expr], most: int
        ) -> list[Scenario]:
            each = (
                variants.spliced(*place, rng.sample(pool, len(pool)), self._text(place[0]))
                for place in places
            )
            return variants.by_group(
                [s for group in each for s, _ in zip(group, range(most), strict=False)]
            )

        def varied(places: Sequence[tuple[Scenario, Site]]) -> Iterator[list[Scenario]]:
            for vary in (variants.alike, variants.unlike):
                yield variants.in_turn([list(vary(test, site, rng)) for test, site in places[:30]])

        into_old = spliced(old, values, 2)
        combined = (variants.combined(test, rng) for test, _ in new[:10] * 6)
        groups = (
            *varied(new),
            into_old[::2],
            into_old[1::2],
            spliced(new[:20], borrowed, MAX_BORROWED // max(1, min(len(new), 10))),
            variants.in_turn(varied(old)),
            self._aimed(_constants(change)),
            [each for each in combined if each.change],
        )
        return variants.in_turn(groups)

    def _literals(self) -> Iterator[ast.expr]:
        """All that the new tests' files mention, expected values too."""
        for text in dict.fromkeys(map(self._text, self._new)):
            for node in ast.walk(functions.parse(text)):
                if isinstance(node, ast.Constant) and len(repr(node.value)) < 40:
                    yield from [node] if type(node.value) in (str, int, float) else ()

    def _aimed(self, constants: Sequence[ast.expr]) -> list[Scenario]:
        places = self._places((*self._new, *self._old[:3]))[:MAX_AIMED]
        each = (
            (
                variants.with_value(scenario, site, value, faithful=False)
                for scenario, site in places
                if type(getattr(site.node, "value", None)) is type(getattr(value, "value", value))
            )
            for value in constants
        )
        return variants.in_turn([list(group) for group in each])[:MAX_AIMED]

    def aimed_at(self, change: SourceChange) -> dict[Scenario, Seen]:
        """With the values that a patch's new conditions wait for."""
        own = [each for each in _constants(change) if ast.dump(each) not in self._constants]
        budget = self._harness.budget / 3
        return self.observe(_within(self._aimed(own), MAX_AIMED, budget)) if own else {}

    def observe(self, scenarios: Sequence[Scenario]) -> dict[Scenario, Seen]:
        """These, and the tests that they vary."""
        harness = self._harness
        originals = (self.originals[each.test.id] for each in scenarios)
        wanted = list(dict.fromkeys([*self._new, *originals, *scenarios]))
        on = partial(play, harness.suite, scenarios=wanted)
        reference = on(harness.standard)
        base = on(harness.tests)
        return {
            each: Seen(base.get(each, {}), reference[each]) for each in wanted if each in reference
        }

    def _kept(self, seen: dict[Scenario, Seen]) -> dict[Scenario, Seen]:
        """First those that tell the reference from the base, and only what it does twice alike."""
        harness = self._harness
        whole = [s for s in seen if s.change and not raised(seen[s].reference.get(WHOLE, []))]
        telling = variants.by_group([s for s in whole if seen[s].base != seen[s].reference])
        others = variants.by_group([s for s in whole if seen[s].base == seen[s].reference])
        mixed = variants.in_turn([telling[::2], telling[1::2], others])
        varied = _within(mixed, harness.spending.kept, harness.budget / 2)
        originals = (self.originals[each.test.id] for each in varied)
        kept = [s for s in dict.fromkeys([*self._new, *originals, *varied]) if s in seen]
        again = play(harness.suite, harness.standard, kept)
        return {
            s: seen[s]._replace(reference=stable(seen[s].reference, again.get(s, {}))) for s in kept
        }


def raised(sights: Sequence[tuple[str, str]]) -> bool:
    return any(text.startswith("raised ") and text != "raised nothing" for text, _ in sights)


def stable(one: Looks, other: Looks) -> Looks:
    return {number: sights for number, sights in one.items() if other.get(number) == sights}


def _within(scenarios: Iterable[Scenario], count: int, seconds: float) -> list[Scenario]:
    kept: dict[str, Scenario] = {}
    for each in scenarios:
        cost = each.test.seconds / TRACING_COST
        if len(kept) < count and cost <= seconds and kept.setdefault(each.text, each) is each:
            seconds -= cost
    return list(kept.values())


def _constants(change: SourceChange) -> list[ast.expr]:
    """In the comparisons that it adds, with the numbers next to them."""
    found: list[ast.expr] = []
    for _, _, statement in change.new_statements():
        comparisons = (node for node in ast.walk(statement) if isinstance(node, ast.Compare))
        for node in (inner for each in comparisons for inner in ast.walk(each)):
            if isinstance(node, ast.Constant) and type(node.value) is str and len(node.value) > 1:
                found.append(node)
            elif isinstance(node, ast.Constant) and type(node.value) is int and node.value > 2:
                found += (ast.Constant(node.value + step) for step in (0, 1, -1))
    return variants.distinct(found)
