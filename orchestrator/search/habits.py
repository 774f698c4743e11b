"""What all of a suite's cases have in common, though its validity rule may not say so.

Times that always ascend, shares that add up to one, a start before its end, lists of one length:
a relation may rest on any of these, and a case that breaks one could raise a false alarm.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from orchestrator.shrinking.parts import Place, walk

_MOST_PARTS, _MOST_COMPARED = 20_000, 24
_ITEM = object()
_SUM = "sum"


class Habits:
    def __init__(self, cases: Iterable[Any]) -> None:
        seen: dict[tuple[Hashable, ...], set[Hashable]] = defaultdict(set)
        for case in cases:
            for trait, value in _traits(case):
                seen[trait].add(value)
        self._seen = {t: values for t, values in seen.items() if t[0] != _SUM or len(values) == 1}

    def kept_by(self, case: Any) -> bool:
        return all(value in self._seen.get(trait, (value,)) for trait, value in _traits(case))


def field_of(place: Place) -> Place:
    """The items of a list are one field."""
    return tuple(_ITEM if isinstance(key, int | tuple) else key for key in place)


def _traits(case: Any) -> Iterator[tuple[tuple[Hashable, ...], Hashable]]:
    columns: dict[tuple[Place, Place], list[Any]] = defaultdict(list)
    records: dict[Place, dict[Any, Any]] = defaultdict(dict)
    for place, part in itertools.islice(walk(case), _MOST_PARTS):
        part = part.item() if isinstance(part, np.generic) else part
        field = field_of(place)
        if type(part) in (int, float, str) and _ITEM in field:
            last = len(field) - 1 - field[::-1].index(_ITEM)
            columns[place[:last], field].append(part)
        if place and isinstance(place[-1], str):
            if type(part) in (int, float):
                records[place[:-1]][place[-1]] = part
            elif isinstance(part, list | tuple):
                records[place[:-1]][place[-1]] = len(part)
    for (_, field), values in columns.items():
        yield ("distinct", field), len(set(values)) == len(values)
        if len(values) > 1 and not any(isinstance(value, str) for value in values):
            yield ("ascending", field), all(a <= b for a, b in itertools.pairwise(values))
            yield ("descending", field), all(a >= b for a, b in itertools.pairwise(values))
            yield (_SUM, field), round(sum(values), 6)
    for place, numbers in records.items():
        field = field_of(place)
        yield (_SUM, field, tuple(numbers)), round(sum(numbers.values()), 6)
        compared = itertools.islice(numbers.items(), _MOST_COMPARED)
        for (name, a), (other, b) in itertools.combinations(compared, 2):
            yield ("order", field, name, other), (a > b) - (a < b)
