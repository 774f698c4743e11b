"""Decision makers: which of the visible friends a bot visits next.

Each gives every friend a rank that depends on that friend and on one random draw alone, and
takes the best. So hiding a friend who would not have been taken never changes the choice, which
is what makes rate limits transitive.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from simulators.bots.mechanism import HIDDEN_COUNT
from simulators.bots.personas import Persona
from simulators.bots.world import Card

FEW_FRIENDS = 5
"""Harmful bots seek out users with no more friends than this."""

Cues = tuple[float, bool, bool]

Decider = Callable[[Persona, Sequence[Card], int | None, Sequence[float]], int]
"""From the persona, the visible friends, the previous user and a draw per friend: a position."""


def cues(persona: Persona, cards: Sequence[Card], previous: int | None) -> list[Cues]:
    """For each friend: how alike, whether a step onward, and whether an easy target."""
    likeness, harmful = persona.likeness, persona.predilection > 0
    return [
        (likeness(traits), user != previous, harmful and HIDDEN_COUNT < count <= FEW_FRIENDS)
        for user, count, traits in cards
    ]


def at_random(
    persona: Persona, cards: Sequence[Card], previous: int | None, draws: Sequence[float]
) -> int:
    return max(range(len(cards)), key=draws.__getitem__)


def by_rules(
    persona: Persona, cards: Sequence[Card], previous: int | None, draws: Sequence[float]
) -> int:
    """The most alike; of those, not straight back; of those, an easy target; then by chance."""
    ranks = list(zip(cues(persona, cards, previous), draws, strict=False))
    return ranks.index(max(ranks))


@dataclass(frozen=True)
class Imitator:
    """Takes each friend with a chance in proportion to the exponential of its weighted cues."""

    weights: tuple[float, ...]

    def __call__(
        self, persona: Persona, cards: Sequence[Card], previous: int | None, draws: Sequence[float]
    ) -> int:
        for_likeness, for_onward, for_target = self.weights
        ranks = []
        seen = cues(persona, cards, previous)
        for (likeness, onward, target), draw in zip(seen, draws, strict=False):
            utility = for_likeness * likeness + for_onward * onward + for_target * target
            # The largest of draw ** (1 / weight) falls on each with a chance as its weight.
            ranks.append(draw ** math.exp(-utility))
        return ranks.index(max(ranks))
