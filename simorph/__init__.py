"""Metamorphic testing of simulators. All that is named here is kept in later releases."""

from typing import TYPE_CHECKING, Any

from relations import ready_made as ready
from relations.chart import Chart, Line
from relations.comparators import all_of, at_least, at_most, close, equal, inapplicable
from relations.lab import Lab, Run, Sample
from relations.statistics import (
    mean_above,
    mean_at_least,
    mean_at_most,
    mean_below,
    mean_close,
    mean_falls,
    mean_rises,
    same_distribution,
    variance_at_most,
)
from relations.suite import Suite
from relations.verdict import Verdict
from simulators.context import Context
from simulators.errors import InputError, Unavailable
from simulators.outside.command import Command
from simulators.outside.fmu import FMU
from simulators.outside.python_function import PythonFunction

if TYPE_CHECKING:
    from orchestrator.api import run

__all__ = [
    "FMU",
    "Chart",
    "Command",
    "Context",
    "InputError",
    "Lab",
    "Line",
    "PythonFunction",
    "Run",
    "Sample",
    "Suite",
    "Unavailable",
    "Verdict",
    "all_of",
    "at_least",
    "at_most",
    "close",
    "equal",
    "inapplicable",
    "mean_above",
    "mean_at_least",
    "mean_at_most",
    "mean_below",
    "mean_close",
    "mean_falls",
    "mean_rises",
    "ready",
    "run",
    "same_distribution",
    "variance_at_most",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # On demand, because every worker imports this package and none needs the driver.
        if name == "run":
            from orchestrator.api import run

            return run
        raise AttributeError(f"module 'simorph' has no attribute {name!r}")
