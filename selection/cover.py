"""Ranking by known kills: the pairs that together cover the most per unit of cost."""

from __future__ import annotations

import numpy as np

from selection.deadline import Deadline
from selection.problem import Indexes, Kills, Problem
from selection.sorting import ascending, with_head

# Known mutants stand for unknown faults near them, so a second kill of one still counts.
DECAY = 0.5
# After this many picks, each round takes one more pair, so that large tables take few rounds.
_PICKS_PER_STEP = 128


def rank_by_kills(
    problem: Problem, kills: Kills, order: Indexes, budget: float, deadline: Deadline
) -> Indexes:
    """`order` with a greedy cover that fits the budget moved to its front."""
    weight = np.ones(kills.mutant.max() + 1)
    unpaid = problem.source_cost.copy()
    waiting = np.ones(len(problem), dtype=bool)
    picked: list[int] = []
    while not picked or deadline.left() > 0:
        gain = np.bincount(kills.pair, weight[kills.mutant], len(problem))
        price = problem.cost + unpaid[problem.source]
        useful = order[(waiting & (gain > 0) & (price <= budget))[order]]
        if not len(useful):
            break
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            best = ascending(-gain / price, useful)[: 1 + len(picked) // _PICKS_PER_STEP]
        taken = np.zeros(len(problem), dtype=bool)
        for pair in best.tolist():
            added = problem.cost[pair] + unpaid[problem.source[pair]]
            if added <= budget:
                budget -= added
                unpaid[problem.source[pair]] = 0.0
                taken[pair] = True
                picked.append(pair)
        waiting &= ~taken
        weight *= DECAY ** np.bincount(kills.mutant[taken[kills.pair]], minlength=len(weight))
    return with_head(np.array(picked, dtype=np.int64), order)
