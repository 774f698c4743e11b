"""`--objectives auto`: the combination that earlier studies favour for a suite and a budget."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from selection.objectives import ObjectiveNames, resolve_objectives
from selection.problem import Problem


class AutoChoice(NamedTuple):
    names: list[str]
    combination: str | None
    """None where the fallback was taken."""
    reason: str


def choose_objectives(
    problem: Problem, share: float, store: Path, fallback: ObjectiveNames
) -> AutoChoice:
    """`share` is the budget over the whole suite's cost."""
    names = [each.name for each in resolve_objectives(fallback, problem.feature_names)]
    return AutoChoice(names, None, "Nothing has been trained yet.")
