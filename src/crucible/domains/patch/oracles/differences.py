"""Differential: scenarios on the base, with the reference and with the patch."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from crucible.core.records import Finding, Outcome
from crucible.domains.patch.guest.describing import EQUALS_EVERYTHING
from crucible.domains.patch.oracles.trial import PatchObligation, PatchTrial, counted
from crucible.domains.patch.spec.drafting import Scenarios, Seen, raised, stable
from crucible.domains.patch.spec.scenarios import WHOLE, Looks, Scenario, is_literal, literal, play

AGREES = PatchObligation("differential", "behaves as the reference does beyond the tests")
MAX_CONFIRMED = 8


class Difference(NamedTuple):
    scenario: Scenario
    look: int
    base: str
    reference: str
    patch: str
    convicts: bool

    @property
    def told(self) -> str:
        scenario = self.scenario
        how = f"with {scenario.change}" if scenario.change else "run as plain code"
        if self.base == self.reference:
            others = f"The base and the reference both give {self.reference[:200]}"
        elif self.base == self.patch:
            others = f"So does the base, but the reference gives {self.reference[:200]}"
        else:
            others = f"The reference gives {self.reference[:200]}"
        subject = scenario.looking.subjects[self.look][:200]
        test = scenario.test.id.partition("[")[0]
        return f"In {test}, {how}: `{subject}` gives {self.patch[:200]}. {others}."


def examine(trial: PatchTrial, scenarios: Scenarios) -> Finding:
    harness = trial.harness
    seen = scenarios.aimed_at(trial.change) | scenarios.seen
    if not seen:
        return AGREES.finding(Outcome.ABSTAINED, "No test could be turned into a scenario.")
    found = list(differences(seen, play(harness.suite, trial.tree, list(seen))))
    found.sort(
        key=lambda each: (not each.convicts, not each.scenario.faithful, len(each.scenario.text))
    )
    suspects = [each.scenario for each in found[:MAX_CONFIRMED]]
    confirmed = confirm(trial, scenarios, suspects) if suspects else []
    if not confirmed:
        return AGREES.finding(Outcome.CLEAR, f"No difference in {counted(len(seen), 'scenario')}.")
    first = max(confirmed, key=lambda each: each.convicts)
    if first.convicts:
        test = first.scenario.expecting(seen[first.scenario].reference).text
        return AGREES.broken(first.told, test, first.reference, first.patch)
    return AGREES.finding(Outcome.SUSPICIOUS, f"{first.told} The task may leave this open.")


def confirm(trial: PatchTrial, scenarios: Scenarios, suspects: list[Scenario]) -> list[Difference]:
    """In fresh processes, and only in what the reference does twice alike."""
    harness = trial.harness
    first = scenarios.observe(suspects)
    again = play(harness.suite, harness.standard, list(first))
    seen = {
        s: first[s]._replace(reference=stable(first[s].reference, again.get(s, {}))) for s in first
    }
    found = {
        each.scenario: each
        for each in differences(seen, play(harness.suite, trial.tree, list(seen)))
    }
    return [found[each] for each in suspects if each in found]


def differences(
    seen: Mapping[Scenario, Seen], patched: Mapping[Scenario, Looks]
) -> Iterator[Difference]:
    # Where a patch passes a test with other values than the reference's, the task leaves them open.
    left_open = {
        (scenario.test.id, number)
        for scenario in patched
        if not scenario.change
        for number, sights in seen[scenario].reference.items()
        if _texts(patched[scenario].get(number, [])) != _texts(sights)
    }
    for scenario, looks in patched.items():
        base, reference = seen[scenario]
        if raised(reference.get(WHOLE, [("raised unevenly", "")])):
            continue
        for number in sorted(reference):
            if scenario.change and (scenario.test.id, number) in left_open:
                continue
            if found := _difference(scenario, number, (base, reference, looks)):
                yield found
                break


def _difference(
    scenario: Scenario, number: int, sides: tuple[Looks, Looks, Looks]
) -> Difference | None:
    before, right, given = (_texts(looks.get(number, [])) for looks in sides)
    for at, (reference, patch) in enumerate(zip(right, given, strict=False)):
        # That the reference rejects an input says little of what else may be done with it.
        if reference == patch or raised([(reference, "")]):
            continue
        base = before[at] if at < len(before) else "".join(_texts(sides[0].get(WHOLE, []))[:1])
        plain = _is_plain(reference) and (_is_plain(patch) or EQUALS_EVERYTHING in patch)
        if not scenario.change:
            forged = holds(scenario, number, reference) and holds(scenario, number, patch) is False
            if not (forged or raised([(patch, "")])):
                continue
        settled = scenario.faithful or base == reference
        if plain or settled:
            base, reference, patch = (t.replace("\0", ", ") for t in (base, reference, patch))
            return Difference(scenario, number, base, reference, patch, plain and settled)
    return None


def holds(scenario: Scenario, number: int, text: str) -> bool | None:
    """Whether an equality holds of plain data, compared here. None if that cannot be told."""
    parts = text.split("\0")
    if number not in scenario.looking.expected:
        return None
    if EQUALS_EVERYTHING in parts[0]:
        return False
    if not all(map(is_literal, parts)):
        return None
    one, *others = (*map(literal, parts), *scenario.looking.expected[number])
    return None if "." in text and type(one) is not str else others == [one]


def _texts(sights: list[tuple[str, str]]) -> list[str]:
    return [text for text, _ in sights]


def _is_plain(text: str) -> bool:
    return text.startswith("raised ") or all(map(is_literal, text.split("\0")))
