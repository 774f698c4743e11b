"""Which case to vary next, and for which relation. It runs nothing: it proposes, and is told."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from orchestrator.search.varying import Move, Varier
from simulators.encoding import decode, encode
from simulators.keys import content_key

LEADS = 16
"""For each relation, this many of its narrowest passes are followed."""
PATIENCE = 300
"""A relation has stalled when this many tries in a row have not narrowed its margin by a tenth."""
_DRAWS = 30
_NEW_SEED = 0.15
# Closeness is a margin as a share of the relation's usual one. Nothing counts as closer than this,
# as a correct system may well sit on its bound.
_LEAD_FLOOR, _RELATION_FLOOR = 0.05, 0.1
_TIRING = 0.15


@dataclass(eq=False)
class Lead:
    """A check that passes narrowly."""

    case: bytes
    seed: int
    test: int
    margin: float
    tries: float = 0.0
    momentum: tuple[Move, float] | None = None
    """The move that made it, and how many more of those would take the margin below 0."""


@dataclass(frozen=True, eq=False)
class Try:
    name: str
    parent: Lead
    case: bytes
    seed: int
    move: Move

    @property
    def test(self) -> int:
        return self.parent.test


@dataclass(eq=False)
class _Relation:
    usual: float
    leads: list[Lead]
    least: float
    tries: int = 0
    stalled: int = 0
    proposed: set[tuple[bytes, int, int]] = field(default_factory=set)

    @property
    def turn(self) -> float:
        return (self.tries + 1) * (self.least / self.usual + _RELATION_FLOOR) ** 2

    def staleness(self, lead: Lead) -> float:
        return (lead.margin / self.usual + _LEAD_FLOOR) * (1 + _TIRING * lead.tries) ** 2


class Climb:
    def __init__(
        self,
        leads: Mapping[str, Iterable[Lead]],
        usual_margins: Mapping[str, float],
        varier: Varier,
        valid: Callable[[Any], bool],
        rng: np.random.Generator,
        patience: float = PATIENCE,
    ) -> None:
        """A relation whose margin is usually 0, as that of an equality is, gives no direction."""
        self._relations: dict[str, _Relation] = {}
        for name, own in leads.items():
            finite = (lead for lead in own if 0 <= lead.margin < math.inf)
            best = sorted(finite, key=lambda lead: lead.margin)[:LEADS]
            if best and 0 < usual_margins[name] < math.inf and varier.can_vary:
                self._relations[name] = _Relation(usual_margins[name], best, best[0].margin)
        self.relations = list(self._relations)
        self._varier = varier
        self._valid = valid
        self._rng = rng
        self._patience = patience

    def propose(self) -> Try | None:
        """None when every relation is violated, has stalled, or has no valid variation left."""
        while self._relations:
            name = min(self._relations, key=lambda name: self._relations[name].turn)
            relation = self._relations[name]
            if relation.stalled < self._patience:
                for _ in range(_DRAWS):
                    if found := self._vary(name, relation):
                        relation.tries += 1
                        relation.stalled += 1
                        return found
            self.drop(name)
        return None

    def passed(self, tried: Try, margin: float) -> None:
        relation, parent = self._relations.get(tried.name), tried.parent
        if relation is None or not 0 <= margin < math.inf:
            return
        if margin < 0.9 * relation.least:
            relation.least, relation.stalled = margin, 0
        lead = Lead(tried.case, tried.seed, tried.test, margin)
        if tried.seed != parent.seed:
            relation.leads.append(lead)
            relation.leads.sort(key=relation.staleness)
            del relation.leads[LEADS:]
        elif margin < parent.margin and parent in relation.leads:
            gain = parent.margin - margin
            lead.tries = parent.tries * (1 - gain / (parent.margin + _LEAD_FLOOR * relation.usual))
            if tried.move:
                lead.momentum = (tried.move, min(max(1.25 * margin / gain, 0.25), 4.0))
            relation.leads[relation.leads.index(parent)] = lead

    def drop(self, name: str) -> None:
        self._relations.pop(name, None)

    def _vary(self, name: str, relation: _Relation) -> Try | None:
        lead, rng = min(relation.leads, key=relation.staleness), self._rng
        momentum, lead.momentum = lead.momentum, None
        reseeded = not momentum and rng.random() < _NEW_SEED
        seed = int(rng.integers(2**32)) if reseeded else lead.seed
        try:
            if momentum:
                case, move = self._varier.go_on(decode(lead.case), *momentum)
            else:
                case, move = self._varier.vary(decode(lead.case), rng)
            blob = encode(case)
            key = (content_key(blob), seed, lead.test)
            is_new = blob != lead.case and key not in relation.proposed
            usable = is_new and self._valid(decode(blob))
        except (Exception, SystemExit):
            usable = False  # A dataclass or the validity rule cannot even take this case.
        lead.tries += 1 if usable else 0.25
        if not usable:
            return None
        relation.proposed.add(key)
        return Try(name, lead, blob, seed, move)
