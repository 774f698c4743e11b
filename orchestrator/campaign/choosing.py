"""What both kinds of budget need: the selector, and the count of runs that plans cannot see."""

from collections.abc import Iterable, Iterator

import numpy as np

from orchestrator.campaign.work import Choice, Work
from orchestrator.planning.prices import Indexes, PriceList
from orchestrator.workers.messages import Report, Task
from selection.problem import Problem
from selection.selector import select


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


def choices_for(prices: PriceList, grouped: Iterable[tuple[int, list[int]]]) -> Iterator[Choice]:
    for position, pairs in grouped:
        tests = [test for pair in pairs for test in prices.tests[pair]]
        yield position, [*tests, *prices.free.get(position, ())]
