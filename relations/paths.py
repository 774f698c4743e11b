"""Dotted paths into cases and outputs, such as `servers` or `jobs.*.arrival`."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

EVERY = "*"


def value_at(data: Any, path: str) -> Any:
    """The value that the path names. `*` gives a list, with one entry for each item."""
    if not path:
        return data
    step, rest = _first_step(data, path)
    if step == EVERY:
        return [value_at(_child(data, key), rest) for key in _keys(data)]
    return value_at(_child(data, step), rest)


def changed_at(data: Any, path: str, change: Callable[[Any], Any]) -> Any:
    """A copy in which `change` has replaced each value that the path names."""
    if not path:
        return change(data)
    step, rest = _first_step(data, path)
    keys = _keys(data) if step == EVERY else [step]
    return with_children(data, {key: changed_at(_child(data, key), rest, change) for key in keys})


def with_value(data: Any, path: str, value: Any) -> Any:
    """A copy with this value at the path, whose last key may be new."""
    parent, _, key = path.rpartition(".")
    return changed_at(data, parent, lambda holder: with_children(holder, {key: value}))


def with_children(data: Any, children: Mapping[Any, Any]) -> Any:
    if isinstance(data, Mapping):
        return {**data, **children}
    if dataclasses.is_dataclass(data) and not isinstance(data, type):
        return dataclasses.replace(data, **children)
    if hasattr(data, "_fields"):
        names = {data._fields[k] if isinstance(k, int) else k: v for k, v in children.items()}
        return data._replace(**names)
    items = list(data)
    for index, child in children.items():
        items[int(index)] = child
    return like(data, items)


def like(sequence: Any, items: list[Any]) -> Any:
    """These items as a list, tuple or array: whichever `sequence` is."""
    if isinstance(sequence, np.ndarray):
        return np.array(items)
    return tuple(items) if isinstance(sequence, tuple) else items


def _first_step(data: Any, path: str) -> tuple[Any, str]:
    # FMI variables have dots in their names.
    if isinstance(data, Mapping) and path not in data:
        dotted = [key for key in data if isinstance(key, str) and path.startswith(f"{key}.")]
        if dotted:
            key = max(dotted, key=len)
            return key, path[len(key) + 1 :]
    elif isinstance(data, Mapping):
        return path, ""
    step, _, rest = path.partition(".")
    return (int(step) if step.lstrip("-").isdigit() else step), rest


def _keys(data: Any) -> list[Any]:
    if dataclasses.is_dataclass(data):
        return [field.name for field in dataclasses.fields(data)]
    return list(data) if isinstance(data, Mapping) else list(range(len(data)))


def _child(data: Any, step: Any) -> Any:
    try:
        by_key = isinstance(data, Mapping) or isinstance(step, int)
        return data[step] if by_key else getattr(data, step)
    except (LookupError, AttributeError, TypeError):
        named = isinstance(data, Mapping) or dataclasses.is_dataclass(data)
        there = f"; it has {', '.join(map(str, _keys(data)[:20]))}" if named else ""
        raise LookupError(f"the {type(data).__name__} has no {step!r}{there}") from None
