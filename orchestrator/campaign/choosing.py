"""What both kinds of budget need: the selector, and the count of runs that plans cannot see."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from orchestrator.campaign.work import Choice, Work
from orchestrator.planning.prices import Indexes, PriceList
from orchestrator.workers.messages import Report, Task
from selection.fill import added_costs
from selection.objectives import resolve_objectives
from selection.problem import Problem
from selection.ranking import Values, rank
from selection.selector import select

FRONT_POINTS = 40


class RunCounts:
    """How many runs each check that came to a verdict asked for."""

    def __init__(self) -> None:
        self._by_group: dict[int, dict[int, int]] = {}

    def watch(self, task: Task, report: Report) -> None:
        for test, result in report.answers.items():
            if result.outcome == "pass" or result.kind == "violation":
                self._by_group.setdefault(task.group, {})[test] = result.run_count

    def read_stored(self, work: Work, choices: Iterable[Choice]) -> None:
        """Adds what was judged before a resume."""
        writer = work.books.writer
        writer.commit()
        tests = writer.store.tests(writer.campaign)
        for position, numbers in choices:
            results = {
                number: writer.store.check(writer.campaign, position, tests[number]).result
                for number in numbers
            }
            self.watch(Task(position, b"", 0, ()), Report(0, results, [], {}))

    def teach(self, prices: PriceList, pairs: Indexes) -> None:
        for pair in pairs.tolist():
            if counts := self._by_group.get(prices.group_of(pair)):
                prices.measure(pair, counts)


def select_pairs(
    work: Work,
    problem: Problem,
    budget: float,
    seconds: float | None = None,
    selector: str | None = None,
) -> Indexes:
    options = work.options
    selection = select(
        problem,
        max(budget, float(problem.cost_alone.min())),
        objectives=options.objectives_for(work.suite),
        selector=selector or options.selector,
        seed=options.seed,
        seconds=seconds,
    )
    return np.asarray(selection.order, dtype=np.intp)


def sketch_front(work: Work, problem: Problem, chosen: Indexes) -> dict[str, Any]:
    """For the dashboard: how much of one objective each share of the cost could buy, taking pairs
    greedily, and where the selection stands."""
    goals = resolve_objectives(work.options.objectives_for(work.suite), problem.feature_names)
    name = next((goal.feature for goal in goals if goal.kind == "sum"), None)
    own, shared = problem.feature(name or "")
    if name is None or min(own.min(), shared.min()) < 0 or not own.sum() + shared.sum():
        name, own, shared = "pairs", np.ones(len(problem)), np.zeros(len(problem.source_cost))
    # The objective is summed as cost is, with each source once.
    worth = dataclasses.replace(problem, cost=own, source_cost=shared)
    order = rank(problem, Values(own, shared), np.arange(len(problem)))
    costs, gains = (np.cumsum(added_costs(each, order)) for each in (problem, worth))
    total = max(costs[-1], 1e-300), gains[-1]
    curve = np.column_stack([costs, gains]) / total
    steps = np.unique(np.linspace(0, len(order) - 1, FRONT_POINTS).astype(int))
    return {
        "objective": name,
        "front": [
            [0.0, 0.0],
            *curve[steps].tolist(),
        ],
        "chosen": [problem.cost_of(chosen) / total[0], worth.cost_of(chosen) / total[1]],
    }


def choices_for(prices: PriceList, grouped: Iterable[tuple[int, list[int]]]) -> Iterator[Choice]:
    for position, pairs in grouped:
        tests = [test for pair in pairs for test in prices.tests[pair]]
        yield position, [*tests, *prices.free.get(position, ())]
