"""The best selection for one summed feature: a knapsack in which sources are set-up costs."""

from __future__ import annotations

import numpy as np

from selection.fill import added_costs, fill
from selection.problem import Bits, Floats, Indexes, Problem
from selection.ranking import Values, rank
from selection.sorting import by_label, with_head

# A greedy selection this close to the upper bound is kept as it is.
_CLOSE_ENOUGH = 0.001
# The dynamic programme decides this many pairs around the one at which the budget runs out.
_CORE = 4000
# It counts value in this many steps. Costs stay exact, so that the budget holds.
_STEPS = 30_000


def maximize(problem: Problem, values: Values, budget: float, ties: Indexes) -> Indexes:
    """The selected pairs, best first. What is left of the budget goes on pairs that do no harm."""
    ranked = rank(problem, values, ties[problem.cost_alone[ties] <= budget])
    ranked = ranked[values.pair[ranked] >= 0]
    greedy = fill(problem, ranked, budget)
    if len(greedy) == len(ranked):
        return greedy
    spent = np.cumsum(added_costs(problem, ranked))
    stop = int(np.searchsorted(spent, budget, side="right"))
    bound = _upper_bound(problem, values, ranked, stop)
    if values.of(problem, greedy) >= bound * (1 - _CLOSE_ENOUGH):
        return greedy
    start = max(0, stop - _CORE // 2)
    fixed, core = ranked[:start], ranked[start : start + _CORE]
    chosen = _solve_core(problem, values, fixed, core, budget, bound - values.of(problem, fixed))
    inside = np.isin(ranked, np.concatenate([fixed, chosen]))
    exact = fill(problem, ranked[with_head(np.flatnonzero(inside), np.arange(len(ranked)))], budget)
    return max(greedy, exact, key=lambda pairs: values.of(problem, pairs))


def _upper_bound(problem: Problem, values: Values, ranked: Indexes, stop: int) -> float:
    """The value of the ranking up to the end of the bundle that breaks the budget."""
    source = problem.source[ranked]
    others = np.flatnonzero(source[stop:] != source[min(stop, len(source) - 1)])
    return values.of(problem, ranked[: stop + others[0]] if len(others) else ranked)


def _solve_core(
    problem: Problem, values: Values, fixed: Indexes, core: Indexes, budget: float, bound: float
) -> Indexes:
    """Find the least cost of every amount of value, source by source, and trace the best back."""
    unpaid = ~problem.sources_of(fixed)
    step = bound / _STEPS
    pair_steps = np.rint(np.clip(values.pair / step, 0, _STEPS)).astype(np.int64)
    source_steps = np.rint(np.clip(values.source * unpaid / step, 0, _STEPS)).astype(np.int64)
    grouped, begins = by_label(problem.source, core)
    groups = np.split(grouped, np.flatnonzero(begins)[1:])
    least = np.full(_STEPS + _CORE, np.inf)
    least[0] = problem.cost_of(fixed)
    trail = []
    for group in groups:
        source = problem.source[group[0]]
        opened = _add(least, source_steps[source], problem.source_cost[source] * unpaid[source])
        took = [_improve(opened, _add(opened, pair_steps[p], problem.cost[p])) for p in group]
        trail.append((_improve(least, opened), took))
    value = int(np.flatnonzero(least <= budget * (1 + 1e-12)).max(initial=0))
    chosen = []
    for group, (was_opened, took) in zip(groups[::-1], trail[::-1], strict=True):
        if _bit(was_opened, value):
            for pair, was_taken in zip(group[::-1], took[::-1], strict=True):
                if _bit(was_taken, value):
                    chosen.append(pair)
                    value -= pair_steps[pair]
            value -= source_steps[problem.source[group[0]]]
    return np.array(chosen, dtype=np.int64)


def _add(least: Floats, steps: int, cost: float) -> Floats:
    shifted = np.empty_like(least)
    shifted[:steps] = np.inf
    np.add(least[: len(least) - steps], cost, out=shifted[steps:])
    return shifted


def _improve(least: Floats, offer: Floats) -> bytes:
    """Lower `least` in place, and return a bit for each entry: whether the offer won."""
    won: Bits = offer < least
    np.minimum(least, offer, out=least)
    return np.packbits(won, bitorder="little").tobytes()


def _bit(bits: bytes, index: int) -> bool:
    return bool(bits[index // 8] >> int(index % 8) & 1)
