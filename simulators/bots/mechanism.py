"""The layer between bots and platform, which limits what bots see and do."""

from collections.abc import Sequence
from dataclasses import dataclass

from simulators.bots.world import PAGE_SIZE, Card

CHANNELS = ("message", "comment", "invite")
"""The ways in which a bot can make harmful contact with the user that it visits."""
FEATURES = (*CHANNELS, "traits", "friend_count")

HIDDEN_COUNT = 0
"""Shown in place of a friend count. No friend has no friends."""


@dataclass(frozen=True)
class Mechanism:
    friends: int = PAGE_SIZE
    """How many friends are visible. A lower limit shows the first of those under a higher one."""
    visits_per_minute: float | None = None
    contacts_per_minute: float | None = None
    hidden: frozenset[str] = frozenset()

    def show(self, page: Sequence[Card]) -> Sequence[Card]:
        cards = page[: self.friends]
        if "traits" in self.hidden:
            cards = [card._replace(traits=()) for card in cards]
        if "friend_count" in self.hidden:
            cards = [card._replace(friend_count=HIDDEN_COUNT) for card in cards]
        return cards

    def stay(self, wished: float) -> float:
        """The seconds until the next visit: a bot that is too quick has to wait."""
        if self.visits_per_minute is None:
            return wished
        return max(wished, 60 / self.visits_per_minute)

    def allows_contact(self, channel: str, since_last: float) -> bool:
        """A contact that comes too soon after the last one is dropped."""
        if channel in self.hidden:
            return False
        return self.contacts_per_minute is None or since_last >= 60 / self.contacts_per_minute
