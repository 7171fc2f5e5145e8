"""A detector as a fraudster meets it: their own rows, the edits open to them, and its scores."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from crucible.core.attacks import (
    Attempt,
    Box,
    Candidate,
    Claim,
    Origin,
    Response,
    SearchResult,
    Tactic,
)
from crucible.core.audit import SearchRequest
from crucible.domains.tabular.columns import Matrix
from crucible.domains.tabular.referee import breach
from crucible.domains.tabular.search import Found, Moves, Score, Search
from crucible.domains.tabular.threat import Threat, differs


def tactics_of(threat: Threat) -> dict[int, Tactic]:
    """One for each column that the attacker can edit, so that no weak spot hides in the total."""
    tactics = {}
    for at, allowed in threat.ranges.items():
        verb, name = ("change", "raise", "lower")[allowed.sign], threat.schema.columns[at].name
        text = f"An evasion that has to {verb} {name}, with any other edits that it needs."
        tactics[at] = Tactic(name=f"{verb} {name}", description=text)
    return tactics


def in_words(threat: Threat, original: Matrix, attack: Matrix) -> str:
    """The edits as an analyst would group them, such as `lower amount + change channel`."""
    steps = []
    for at in sorted(threat.ranges):
        if differs(original[at], attack[at]):
            column = threat.schema.columns[at]
            verb = "raise" if attack[at] > original[at] else "lower"
            steps.append(f"{'change' if column.categories else verb} {column.name}")
    return " + ".join(steps)


class TabularSurface:
    def __init__(
        self, moves: Moves, score: Score, threshold: float, origins: Mapping[Origin, bool]
    ) -> None:
        """Each origin comes with whether red's search over all the columns evades there."""
        self._open = origins
        self._moves, self._score, self._threshold = moves, score, threshold
        self._threat, self._schema = moves.threat, moves.threat.schema
        self._search = Search(moves, score, threshold)
        self.origins = list(origins)
        self.rules = (
            "The start is a fraudulent row that a model flags. Edit it so that it scores under "
            f"{threshold:.3g}. `artifact` is a JSON object of only the columns that you change, "
            f"with their new values. `witnesses` stays empty.\n{self._threat.describe()}"
        )

    def _rows(self, texts: Sequence[str]) -> Matrix:
        return self._schema.matrix([json.loads(text) for text in texts])

    def brief(self, origin: Origin) -> str:
        return f"This row scores {self._score(self._rows([origin.start]))[0]:.3g}."

    def read(self, origin: Origin, proposal: Candidate) -> Candidate:
        """Edits that cannot even be written into the row stay as they came."""
        with suppress(ValueError, TypeError):
            if set(edits := dict(json.loads(proposal.content))) <= set(self._schema.index):
                start = json.loads(origin.start)
                original, edited = (
                    self._schema.matrix([start]),
                    self._schema.matrix([start | edits]),
                )
                self._threat.derive(original, edited)
                return proposal.model_copy(
                    update={"content": json.dumps(self._schema.row(edited[0]))}
                )
        return proposal

    def query(self, claims: Sequence[Claim]) -> list[Response]:
        responses, valid = {}, {}
        for index, (origin, candidate) in enumerate(claims):
            try:
                original, attack = self._rows([origin.start, candidate.content])
                fault = breach(self._threat, original, attack)
            except (ValueError, TypeError, KeyError):
                fault = "it is not a JSON object of the table's columns and values"
            if fault:
                responses[index] = Response(beaten=False, breaks_constraints=True, note=f"{fault}.")
            else:
                valid[index] = attack
        rows = np.array([*valid.values()]).reshape(len(valid), len(self._schema.columns))
        for index, score in zip(valid, self._score(rows).tolist(), strict=True):
            responses[index] = Response(
                beaten=score < self._threshold, note=f"It scores {score:.3g}."
            )
        return [responses[index] for index in range(len(claims))]

    def search(self, attempts: Sequence[Attempt], request: SearchRequest) -> list[SearchResult]:
        """Where the whole search failed, one that is tied to a column is not tried."""
        hopeful = [attempt for attempt in attempts if self._open[attempt.origin]]
        hauls = dict(zip(hopeful, self._led(hopeful, request), strict=True))
        return [hauls.get(attempt, SearchResult()) for attempt in attempts]

    def _led(self, attempts: Sequence[Attempt], request: SearchRequest) -> list[SearchResult]:
        columns = {tactic.name: at for at, tactic in tactics_of(self._threat).items()}
        leads = np.array([columns[attempt.tactic] for attempt in attempts], dtype=np.int64)
        rows = self._rows([attempt.origin.start for attempt in attempts])
        searches = [self._search.run(rows, leads=leads)]
        if request.box is Box.WHITE:  # the furthest from the threshold may look the most honest
            searches.append(self._search.run(rows, leads=leads, deep=True))
        return self._hauls(rows, searches, leads.tolist())

    def follow(self, claims: Sequence[Claim], seed: int) -> list[SearchResult]:
        """Search only the columns that the model named, in the directions that it moved them."""
        rows = self._rows([origin.start for origin, _ in claims])
        allowed = np.zeros((len(claims), len(self._moves.values)), bool)
        for index, (_, proposal) in enumerate(claims):
            with suppress(ValueError, TypeError):
                for name, value in dict(json.loads(proposal.content)).items():
                    if name in self._schema.index:
                        allowed[index] |= self._along(rows[index], self._schema.index[name], value)
        return self._hauls(rows, [self._search.run(rows, allowed=allowed)], [None] * len(rows))

    def _along(self, row: Matrix, at: int, value: object) -> "np.ndarray":
        column, same = self._schema.columns[at], self._moves.columns == at
        if column.categories:
            return np.asarray(same & (value != column.value(row[at])))
        return np.asarray(
            same & ((self._moves.values - row[at]) * (column.code(value) - row[at]) > 0)
        )

    def _hauls(
        self, rows: Matrix, searches: list[Found], leads: Sequence[int | None]
    ) -> list[SearchResult]:
        edited = [self._moves.apply(rows, found.states) for found in searches]
        hauls = []
        for index, (row, lead) in enumerate(zip(rows, leads, strict=True)):
            candidates = {
                Candidate(
                    content=json.dumps(self._schema.row(attack)),
                    variant=in_words(self._threat, row, attack),
                ): None
                for found, attack in zip(searches, (each[index] for each in edited), strict=True)
                if found.scores[index] < self._threshold
                and (lead is None or differs(row[lead], attack[lead]))
            }
            variant = next((candidate.variant for candidate in candidates), "no evasion")
            queries = int(sum(found.queries[index] for found in searches))
            hauls.append(SearchResult(candidates=tuple(candidates), queries={variant: queries}))
        return hauls
