"""MC/DC: the pairs of tests that show a condition's own effect on a decision."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from selection.reduction.formula import Formula, Truths, decides, flipped


@dataclass(frozen=True)
class IndependencePair:
    """Two tests whose outcomes differ because of one condition.

    In a unique-cause pair no other condition differs. In a masking pair others do, but the
    condition decides the outcome in both tests; coupled conditions allow nothing better.
    """

    when_true: int
    when_false: int
    kind: Literal["unique-cause", "masking"]


def find_pair(
    formula: Formula,
    condition: int,
    truths: Mapping[int, Truths],
    price: Callable[[int], float] = lambda test: 0,
) -> IndependencePair | None:
    """The cheapest pair of the strongest kind among the tests, which `truths` holds by id."""
    cheapest: dict[Truths, int] = {}
    for test in sorted(truths, key=price):
        cheapest.setdefault(truths[test], test)
    deciding = {row: test for row, test in cheapest.items() if decides(formula, row, condition)}
    true_rows = [row for row in deciding if row[condition]]
    pairs = [
        IndependencePair(deciding[row], deciding[partner], "unique-cause")
        for row in true_rows
        if (partner := flipped(row, condition)) in deciding
    ]
    if not pairs:
        by_outcome: dict[tuple[bool, bool], int] = {}
        for row, test in deciding.items():
            by_outcome.setdefault((row[condition], formula.holds(row)), test)
        pairs = [
            IndependencePair(by_outcome[True, outcome], by_outcome[False, not outcome], "masking")
            for outcome in (True, False)
            if (True, outcome) in by_outcome and (False, not outcome) in by_outcome
        ]
    return min(pairs, key=lambda pair: price(pair.when_true) + price(pair.when_false), default=None)
