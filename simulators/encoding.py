"""Cases and outputs as msgpack, with their Python types kept.

The extension codes are part of every stored format: add to them, never renumber.
"""

import dataclasses
import datetime
import enum
import functools
import importlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any

import msgpack
import numpy as np

from simulators.errors import Unstorable

TUPLE, SET, FROZENSET, COUNTER, ARRAY, DATACLASS, NAMEDTUPLE, ENUM, TEXTUAL = range(1, 10)
DEQUE, DEFAULTDICT = range(10, 12)

_FACTORIES = {kind.__name__: kind for kind in (int, float, str, bool, list, set, dict, Counter)}

# Types that their own text describes exactly. A datetime is a date, so it comes first.
_TEXTUAL: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "int": (int, hex, functools.partial(int, base=16)),
    "complex": (complex, repr, complex),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, str, Fraction),
    "path": (PurePath, str, Path),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        lambda span: str(span // datetime.timedelta.resolution),
        lambda text: datetime.timedelta(microseconds=int(text)),
    ),
}

_classes: dict[tuple[str, str], type] = {}


def encode(value: Any) -> bytes:
    """Raises `Unstorable` for anything that is not data."""
    try:
        return _pack(value)
    except (ValueError, OverflowError, RecursionError) as error:
        raise Unstorable(f"it is too large, too deep or contains itself ({error})") from None


def decode(blob: bytes) -> Any:
    """A fresh copy of the encoded value, with the user's own classes."""
    return _unpack_reviving(blob)


def decode_plain(blob: bytes) -> Any:
    """The value as dicts, lists and scalars. Imports nothing, so it needs no suite."""
    return _unpack_flattening(blob)


def unpacker(**hooks: Any) -> Callable[[bytes], Any]:
    options = {"strict_map_key": False, "unicode_errors": "surrogatepass", **hooks}
    return functools.partial(msgpack.unpackb, **options)


def _pack(value: Any) -> bytes:
    packer = msgpack.Packer(
        default=_reduce, strict_types=True, unicode_errors="surrogatepass", buf_size=1024
    )
    blob: bytes = packer.pack(value)
    return blob


def _extension(code: int, content: Any) -> Any:
    return msgpack.ExtType(code, _pack(content))


def _instance(code: int, value: Any, *content: Any) -> Any:
    kind = type(value)
    _classes[kind.__module__, kind.__qualname__] = kind
    return _extension(code, [kind.__module__, kind.__qualname__, *content])


def _reduce(value: Any) -> Any:
    kind = type(value)
    if kind is tuple:
        return _extension(TUPLE, list(value))
    if isinstance(value, np.generic) and value.dtype.kind in "biufcSU":
        item = float(value) if isinstance(value, np.floating) else value.item()
        return _reduce(item) if isinstance(item, complex) else item
    if dataclasses.is_dataclass(kind):
        return _instance(DATACLASS, value, *_attributes(value))
    if kind is np.ndarray or kind is np.memmap:
        if value.dtype.kind not in "biufcSUmM":
            raise Unstorable(f"it holds a numpy array of {value.dtype}; use lists or numbers")
        return _extension(ARRAY, [value.dtype.str, list(value.shape), value.tobytes()])
    if isinstance(value, enum.Enum):
        return _instance(ENUM, value, value.value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _instance(NAMEDTUPLE, value, dict(value._asdict()))
    if isinstance(value, set | frozenset):
        return _extension(SET if isinstance(value, set) else FROZENSET, sorted(value, key=_pack))
    if isinstance(value, Counter):
        return _extension(COUNTER, dict(value))
    if isinstance(value, defaultdict) and value.default_factory in _FACTORIES.values():
        return _extension(DEFAULTDICT, [value.default_factory.__name__, dict(value)])  # type: ignore[union-attr]
    if isinstance(value, deque):
        return _extension(DEQUE, [value.maxlen, list(value)])
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple | range):
        return list(value)
    if isinstance(value, float):
        return float(value)
    for name, (textual, write, _) in _TEXTUAL.items():
        if isinstance(value, textual):
            return _extension(TEXTUAL, [name, write(value)])
    raise Unstorable(
        f"it holds a {kind.__qualname__}; use numbers, text, lists, dicts, dataclasses "
        "or numpy arrays"
    )


def _attributes(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """A dataclass's fields, and what its `__post_init__` derived from them."""
    names = [field.name for field in dataclasses.fields(value)]
    fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
    derived = {
        name: item
        for name, item in getattr(value, "__dict__", {}).items()
        if name not in fields
        and not isinstance(getattr(type(value), name, None), functools.cached_property)
    }
    return fields, derived


def _revive(code: int, blob: bytes) -> Any:
    content = decode(blob)
    if code == TUPLE:
        return tuple(content)
    if code == DATACLASS:
        # Not through __init__: __post_init__ has had its effect already.
        instance: Any = object.__new__(_find_class(*content[:2]))
        for name, item in (content[2] | content[3]).items():
            object.__setattr__(instance, name, item)
        return instance
    if code == ARRAY:
        return array_from(content)
    if code == NAMEDTUPLE:
        return tuple.__new__(_find_class(*content[:2]), content[2].values())
    if code == ENUM:
        return _find_class(*content[:2])(content[2])
    if code == TEXTUAL:
        return _TEXTUAL[content[0]][2](content[1])
    if code == DEQUE:
        return deque(content[1], content[0])
    if code == DEFAULTDICT:
        return defaultdict(_FACTORIES[content[0]], content[1])
    return {SET: set, FROZENSET: frozenset, COUNTER: Counter}[code](content)


def array_from(content: Any) -> Any:
    dtype, shape, data = content
    return np.frombuffer(data, dtype).reshape(shape).copy()


def _flatten(code: int, blob: bytes) -> Any:
    content = decode_plain(blob)
    if code == ARRAY:
        return array_from(content).tolist()
    if code in (DATACLASS, NAMEDTUPLE, ENUM):
        return content[2]
    if code in (DEQUE, DEFAULTDICT):
        return content[1]
    if code == TEXTUAL:
        return int(content[1], 16) if content[0] == "int" else content[1]
    return content


def _plain_map(pairs: Any) -> dict[Any, Any]:
    return {str(key) if isinstance(key, list | dict) else key: item for key, item in pairs}


def _find_class(module: str, name: str) -> Any:
    if (module, name) not in _classes:
        try:
            found: Any = importlib.import_module(module)
            found = functools.reduce(getattr, name.split("."), found)
        except (ImportError, AttributeError):
            found = _search_class(module, name)
        _classes[module, name] = found
    return _classes[module, name]


def _search_class(module: str, name: str) -> type:
    """Finds a class that has no importable name, such as one defined inside a function."""
    matches, pending = [], list[type]([object])
    while pending:
        kind = pending.pop()
        if kind.__name__ == name.rpartition(".")[2] and kind.__module__ == module:
            matches.append(kind)
        pending.extend(reversed(type.__subclasses__(kind)))
    if not matches:
        raise Unstorable(f"the class {name} of {module} no longer exists")
    return matches[-1]


unpack = unpacker()
"""Leaves extension types as they are."""
_unpack_reviving = unpacker(ext_hook=_revive)
_unpack_flattening = unpacker(ext_hook=_flatten, object_pairs_hook=_plain_map)
