"""Dividing a campaign's false-alarm rate among its checks."""

from collections.abc import Collection

SURVEYED_CASES = 8
"""A test counts as sampling if it is planned to sample on one of this many first cases."""


def thresholds(rate: float, cases: int, tests: int, sampling: Collection[int]) -> tuple[float, ...]:
    """By test number. A test that is not seen to sample may yet do so, and gets the least share."""
    return tuple(rate / cases / (len(sampling) if n in sampling else tests) for n in range(tests))
