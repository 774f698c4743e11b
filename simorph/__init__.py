"""Metamorphic testing of simulators. All that is named here is kept in later releases."""

from relations.chart import Chart, Line
from relations.comparators import all_of, at_least, at_most, close, equal, inapplicable
from relations.lab import Lab, Run, Sample
from relations.suite import Suite
from relations.verdict import Verdict
from simulators.context import Context
from simulators.errors import InputError, Unavailable

__all__ = [
    "Chart",
    "Context",
    "InputError",
    "Lab",
    "Line",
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
]
