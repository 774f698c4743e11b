"""A friendship graph in compressed sparse rows, with categorical attributes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.signedinteger[Any]]

UNKNOWN = -1
"""The code of a user whose attribute is not given."""


@dataclass(frozen=True)
class Attribute:
    """One attribute's groups, the commonest first. A group's code is its position."""

    name: str
    labels: tuple[str, ...]
    shares: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Graph:
    offsets: Integers
    """User u's friends are `friends[offsets[u]:offsets[u + 1]]`, in rising order."""
    friends: Integers
    attributes: tuple[Attribute, ...]
    codes: Integers
    """One row per user, one column per attribute."""
    ids: NDArray[np.bytes_]
    """What the source calls each user, in UTF-8."""

    @property
    def users(self) -> int:
        return len(self.offsets) - 1

    @property
    def edges(self) -> int:
        return len(self.friends) // 2

    def friends_of(self, user: int) -> Integers:
        return self.friends[self.offsets[user] : self.offsets[user + 1]]

    def degrees(self) -> Integers:
        return np.diff(self.offsets)

    def owners(self) -> Integers:
        """For each entry of `friends`, the user whose friend it is."""
        return np.repeat(np.arange(self.users, dtype=np.int32), self.degrees())


def compress(users: int, left: Integers, right: Integers) -> tuple[Integers, Integers]:
    """The offsets and friends of an undirected graph, without self-loops and duplicates."""
    distinct = left != right
    left, right = left[distinct].astype(np.int64), right[distinct].astype(np.int64)
    keys = np.concatenate([left * users + right, right * users + left])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    offsets = np.searchsorted(keys, np.arange(users + 1) * users)
    return offsets.astype(np.int64), (keys % users).astype(np.int32)


def rank_groups(name: str, labels: list[str], codes: Integers) -> tuple[Attribute, Integers]:
    """Numbers an attribute's groups by size, and leaves out the empty ones."""
    counts = np.bincount(codes[codes != UNKNOWN], minlength=len(labels))
    order = sorted(np.flatnonzero(counts), key=lambda code: (-counts[code], labels[code]))
    # The extra last entry is what UNKNOWN indexes.
    renumbered = np.full(len(labels) + 1, UNKNOWN, dtype=np.int16)
    renumbered[order] = np.arange(len(order))
    shares = tuple((counts[order] / max(counts.sum(), 1)).tolist())
    return Attribute(name, tuple(labels[code] for code in order), shares), renumbered[codes]


def assemble(
    ids: NDArray[np.bytes_],
    left: Integers,
    right: Integers,
    columns: list[tuple[str, list[str], Integers]],
) -> Graph:
    """A graph from its edges and, per attribute, the name, the labels and each user's code."""
    ranked = [rank_groups(*column) for column in columns]
    ranked = [(attribute, codes) for attribute, codes in ranked if len(attribute.labels) > 1]
    table = np.empty((len(ids), len(ranked)), dtype=np.int16)
    for column, (_, codes) in enumerate(ranked):
        table[:, column] = codes
    attributes = tuple(attribute for attribute, _ in ranked)
    return Graph(*compress(len(ids), left, right), attributes, table, ids)
