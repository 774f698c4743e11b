"""Small changes to a case that stay within what the suite's own cases have.

A validity rule that was written for shrinking seldom sets upper limits, so no number leaves the
range of its field, no text is made up, and what all cases agree on is never changed.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from orchestrator.search.habits import Habits, field_of
from orchestrator.shrinking.parts import Place, part_at, replaced, walk

Move = Mapping[Place, float]
"""How far each of some numbers was changed."""

_MOST_PARTS = 5000
_FINEST_STEP, _COARSEST_STEP = 0.002, 0.6
"""Of a field's range."""
_ANOTHER_CHANGE = 0.4
_MOST_DECIMALS = 9


class Unlike(Exception):
    """The varied case would break a habit of the suite's cases."""


class _Numbers:
    def __init__(self, seen: list[Any]) -> None:
        self._values = sorted(set(seen))
        self._span = self._values[-1] - self._values[0]
        # Values that keep coming back are a set of choices, with nothing between them.
        self._is_choice = len(self._values) <= len(seen) / 2
        self._decimals = next(
            (n for n in range(_MOST_DECIMALS) if all(round(v, n) == v for v in self._values)), None
        )

    def changed(self, value: Any, rng: np.random.Generator) -> Any:
        size = _FINEST_STEP * (_COARSEST_STEP / _FINEST_STEP) ** rng.random()
        return self.moved(value, size * self._span * rng.choice((-1, 1)).item())

    def moved(self, value: Any, step: float) -> Any:
        values, aim = self._values, value + step
        if self._is_choice:
            after, before = bisect.bisect_right(values, value), bisect.bisect_left(values, value)
            beyond = values[after:] if step > 0 else values[:before]
            return min(beyond, key=lambda choice: abs(choice - aim), default=value)
        if self._decimals is not None:
            least = 10.0**-self._decimals
            aim = round(
                aim if abs(step) >= least else value + least * np.sign(step), self._decimals
            )
        aim = min(max(aim, values[0]), values[-1])
        return round(aim) if type(value) is int else float(aim)


class _Choices:
    def __init__(self, seen: list[Any]) -> None:
        self._values = list(dict.fromkeys(seen))

    def changed(self, value: Any, rng: np.random.Generator) -> Any:
        others = [other for other in self._values if other != value]
        return others[rng.integers(len(others))]


class _Lists:
    def __init__(self, seen: list[Any]) -> None:
        self._lengths = set(range(min(map(len, seen)), max(map(len, seen)) + 1))
        self._items = [item for items in seen for item in items]

    def changed(self, value: Any, rng: np.random.Generator) -> Any:
        items = list(value)
        place = int(rng.integers(len(items) + 1))
        if len(items) - 1 in self._lengths and rng.random() < 0.5:
            del items[place - 1]
        elif len(items) + 1 in self._lengths:
            items.insert(place, self._items[rng.integers(len(self._items))])
        return type(value)(items)


class Varier:
    """Varying may raise `Unlike`, or whatever a dataclass raises for fields that it refuses."""

    def __init__(self, cases: Sequence[Any]) -> None:
        self._habits = Habits(cases)
        seen: dict[tuple[Place, type], list[Any]] = defaultdict(list)
        for case in cases:
            for _, field, part in _parts(case):
                seen[field].append(part)
        self._fields = {
            field: field[1](parts)
            for field, parts in seen.items()
            if len(set(map(len, parts) if field[1] is _Lists else parts)) > 1
        }

    def vary(self, case: Any, rng: np.random.Generator) -> tuple[Any, Move]:
        places: dict[tuple[Place, type], list[Place]] = defaultdict(list)
        for place, field, _ in _parts(case):
            if field in self._fields:
                places[field].append(place)
        fields = list(places)
        # A field of a long list's items gets more turns than a lone one, but not all of them.
        weights = np.sqrt([len(places[field]) for field in fields])
        changes: dict[Place, Any] = {}
        move: dict[Place, float] = {}
        while fields and (not changes or rng.random() < _ANOTHER_CHANGE):
            field = fields[rng.choice(len(fields), p=weights / weights.sum())]
            place = places[field][rng.integers(len(places[field]))]
            before = part_at(case, place)
            after = self._fields[field].changed(before, rng)
            if field[1] is _Lists:
                return self._changed(case, {place: after}), {}
            changes[place] = after
            if field[1] is _Numbers:
                move[place] = after - before
        return self._changed(case, changes), move

    def go_on(self, case: Any, move: Move, factor: float) -> tuple[Any, Move]:
        """The case after `factor` times a move that led to it."""
        changes = {
            place: self._fields[field_of(place), _Numbers].moved(
                part_at(case, place), factor * step
            )
            for place, step in move.items()
            if step
        }
        made = {place: after - part_at(case, place) for place, after in changes.items()}
        return self._changed(case, changes), made

    def _changed(self, case: Any, changes: Mapping[Place, Any]) -> Any:
        if changes and not self._habits.kept_by(case := replaced(case, changes)):
            raise Unlike
        return case


def _parts(case: Any) -> Iterable[tuple[Place, tuple[Place, type], Any]]:
    """Each part that may change, with its field and the class that changes it."""
    for place, part in itertools.islice(walk(case), _MOST_PARTS):
        part = part.item() if isinstance(part, np.generic) else part
        if type(part) in (str, bool):
            yield place, (field_of(place), _Choices), part
        elif type(part) in (int, float) and abs(part) < 1e300:
            yield place, (field_of(place), _Numbers), part
        elif type(part) in (list, tuple):
            yield place, (field_of(place), _Lists), part
