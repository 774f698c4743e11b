"""Where two cases or outputs differ."""

import dataclasses
import numbers
import operator
import reprlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np


class _Absent:
    def __repr__(self) -> str:
        return "nothing"


ABSENT: Any = _Absent()

_brief = reprlib.Repr()
_brief.maxdict, _brief.maxlist, _brief.maxtuple = 8, 10, 10
_brief.maxstring, _brief.maxother, _brief.maxlevel = 80, 80, 3


class Difference(NamedTuple):
    path: str
    left: Any
    right: Any


def is_number(value: Any) -> bool:
    return type(value) in (float, int) or isinstance(value, numbers.Number | Decimal | np.bool_)


def brief(value: Any) -> str:
    """A value in a few words, for messages."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return f"{value:.10g}"
    return _brief.repr(value)


def differences(
    left: Any, right: Any, same: Callable[[Any, Any], Any] = operator.eq, path: str = ""
) -> Iterator[Difference]:
    """Every place at which the values differ, in order. `same` compares two numbers."""
    if is_number(left) and is_number(right):
        if not same(left, right):
            yield Difference(path, left, right)
        return
    left, right = _container(left), _container(right)
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        for key in [*left, *(key for key in right if key not in left)]:
            below = child_path(path, key)
            yield from differences(left.get(key, ABSENT), right.get(key, ABSENT), same, below)
    elif isinstance(left, list | tuple) and isinstance(right, list | tuple):
        for index in range(max(len(left), len(right))):
            ours = left[index] if index < len(left) else ABSENT
            theirs = right[index] if index < len(right) else ABSENT
            yield from differences(ours, theirs, same, f"{path}[{index}]")
    elif not (same if is_number(left) and is_number(right) else _same_leaf)(left, right):
        yield Difference(path, left, right)


def child_path(path: str, key: Any) -> str:
    if isinstance(key, str) and key.isidentifier():
        return f"{path}.{key}" if path else key
    return f"{path}[{key!r}]"


def _same_leaf(left: Any, right: Any) -> bool:
    # A numpy scalar would compare itself with each item of a list.
    same = left == right
    return isinstance(same, bool | np.bool_) and bool(same)


def _container(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, deque):
        return list(value)
    if dataclasses.is_dataclass(type(value)):
        compared = [field.name for field in dataclasses.fields(value) if field.compare]
        return {name: getattr(value, name) for name in compared}
    return value
