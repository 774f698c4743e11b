"""Personas: coarse traits, drawn from the census by the seed alone and never from one user."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from simulators.bots.graph import Attribute
from simulators.bots.world import Census

KINDS = ("none", "ordinary", "harmful")

PREDILECTION = (0.3, 0.7)
"""The range of a harmful bot's chance to try each channel on a visit."""


@dataclass(frozen=True)
class Persona:
    traits: tuple[tuple[int, int], ...] = ()
    """Pairs of an attribute's position in the census and the code of a group."""
    predilection: float = 0.0

    def likeness(self, traits: Sequence[int]) -> float:
        """The share of the persona's traits that a user has; 0 where either has none."""
        if not self.traits or not traits:
            return 0.0
        shared = 0
        for column, code in self.traits:
            shared += traits[column] == code
        return shared / len(self.traits)

    def labels(self, census: Census) -> dict[str, str]:
        attributes = census.attributes
        return {attributes[c].name: attributes[c].labels[code] for c, code in self.traits}


def draw_persona(kind: str, census: Census, draws: Sequence[float]) -> Persona:
    """`draws` are uniform: one for the predilection, then one per attribute."""
    if kind == "none":
        return Persona()
    low, high = PREDILECTION
    codes = map(_draw_group, census.attributes, draws[1:])
    return Persona(
        tuple(enumerate(codes)), low + (high - low) * draws[0] if kind == "harmful" else 0.0
    )


def find_attribute(census: Census, name: str | None) -> int | None:
    """The position of the named attribute, or of the first; None if there is no such."""
    positions = (i for i, found in enumerate(census.attributes) if name in (None, found.name))
    return next(positions, None)


def find_group(attribute: Attribute, group: int | str) -> int | None:
    """The code of a group given by label, or by rank in size; None if there is no such."""
    if isinstance(group, str):
        return attribute.labels.index(group) if group in attribute.labels else None
    return group if group < len(attribute.labels) else None


def _draw_group(attribute: Attribute, draw: float) -> int:
    return bisect(list(accumulate(attribute.shares[:-1])), draw)
