"""A graph whose friendships keep being made and ended, as a live platform's are."""

import random
from collections import deque

import numpy as np

from simulators.bots.graph import Graph
from simulators.bots.world import feed_order

# A change is undone once this share of the edges has changed since, so that the graph's
# statistics, and the memory that it takes, stay as they were however long it runs.
_CHANGED_SHARE = 0.05
_MOST_CHANGES = 20_000


class ChangingGraph:
    def __init__(self, graph: Graph, rng: random.Random) -> None:
        self._graph = graph
        self._rng = rng
        self._toggled: dict[int, set[int]] = {}
        self._counts = graph.degrees()
        self._history: deque[tuple[int, int]] = deque()
        self._memory = min(int(graph.edges * _CHANGED_SHARE) + 1, _MOST_CHANGES)

    def friends_of(self, user: int) -> list[int]:
        friends: list[int] = self._graph.friends_of(user).tolist()
        toggled = self._toggled.get(user)
        return sorted(toggled.symmetric_difference(friends)) if toggled else friends

    def page(self, user: int) -> list[list[int]]:
        """For each friend on the page: the user, the friend count and the traits."""
        friends = np.array(self.friends_of(user), dtype=np.int64)
        friends = friends[feed_order(user, friends)]
        cards = np.column_stack([friends, self._counts[friends], self._graph.codes[friends]])
        return list(cards.tolist())

    def change(self) -> None:
        """Someone ends a friendship, or befriends a friend's friend."""
        if len(self._history) > self._memory:
            self._toggle(*self._history.popleft())
            return
        user = self._rng.randrange(self._graph.users)
        other = user
        for _ in range(self._rng.choice((1, 2))):
            other = self._rng.choice(self.friends_of(other) or [user])
        if other != user:
            self._toggle(user, other)
            self._history.append((user, other))

    def _toggle(self, first: int, second: int) -> None:
        step = -1 if second in self.friends_of(first) else 1
        for user, other in ((first, second), (second, first)):
            self._counts[user] += step
            toggled = self._toggled.setdefault(user, set())
            toggled ^= {other}
            if not toggled:
                del self._toggled[user]
