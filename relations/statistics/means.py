"""Claims about the means and variances of two samples that share their seeds."""

import math
from collections.abc import Iterable
from typing import SupportsFloat

import numpy as np

from relations.lab import significance
from relations.statistics.interval import Claim, judge_mean
from relations.statistics.samples import (
    ROUNDING,
    differences,
    paired_numbers,
    require_tolerance,
    unusable,
)
from relations.verdict import Verdict

Sample = Iterable[SupportsFloat]


def mean_at_most(xs: Sample, ys: Sample, *, slack: float = 0.0, what: str = "value") -> Verdict:
    """Fails only on significant evidence that the mean of `xs` exceeds that of `ys` plus slack."""
    require_tolerance("slack", slack)
    words = f"mean {what} at most the other's" + (f" plus {slack:g}" if slack else "")
    return _compare(xs, ys, Claim(words, high=slack), what)


def mean_at_least(xs: Sample, ys: Sample, *, slack: float = 0.0, what: str = "value") -> Verdict:
    """Fails only on significant evidence that the mean of `xs` is under that of `ys` less slack."""
    require_tolerance("slack", slack)
    words = f"mean {what} at least the other's" + (f" less {slack:g}" if slack else "")
    return _compare(xs, ys, Claim(words, low=0.0 - slack), what)


def mean_above(xs: Sample, ys: Sample, *, by: float = 0.0, what: str = "value") -> Verdict:
    """Passes only on significant evidence that the mean of `xs` is higher by more than `by`."""
    require_tolerance("by", by)
    words = f"mean {what} above the other's" + (f" by over {by:g}" if by else "")
    return _compare(xs, ys, Claim(words, low=by, needs_evidence=True), what)


def mean_below(xs: Sample, ys: Sample, *, by: float = 0.0, what: str = "value") -> Verdict:
    """Passes only on significant evidence that the mean of `xs` is lower by more than `by`."""
    require_tolerance("by", by)
    words = f"mean {what} below the other's" + (f" by over {by:g}" if by else "")
    return _compare(xs, ys, Claim(words, high=0.0 - by, needs_evidence=True), what)


def mean_close(xs: Sample, ys: Sample, *, within: float, what: str = "value") -> Verdict:
    """Passes only on significant evidence that the means differ by less than `within`."""
    require_tolerance("within", within)
    if within == 0:
        raise ValueError("no sample can show that two means are equal: give `within` above 0")
    words = f"mean {what} within {within:g} of the other's"
    return _compare(xs, ys, Claim(words, -within, within, needs_evidence=True), what)


def variance_at_most(xs: Sample, ys: Sample, *, ratio: float = 1.0, what: str = "value") -> Verdict:
    """Fails only on significant evidence that `xs` has over `ratio` times the variance of `ys`.

    It compares each seed's squared deviations, and so does not need normal outputs as the
    F test does.
    """
    require_tolerance("ratio", ratio)
    first, second = paired_numbers(xs, ys)
    if (verdict := unusable([first, second], what)) is not None:
        return verdict
    x, y = (differences(sample, np.full_like(sample, sample.mean())) for sample in (first, second))
    y = y * math.sqrt(ratio)
    gaps = differences(x**2, y**2)
    if len(np.unique(first)) < len(first) and len(np.unique(second)) < len(second):
        # Zeros and ones in equal shares all lie equally far from their mean, which makes their
        # variance look certain. Measuring from a point between the two means restores the
        # doubt and leaves the estimate as it is. The cap keeps distant means from hiding all.
        apart = min(abs(first.mean() - second.mean()), 2 * max(x.std(), y.std()))
        gaps = gaps + math.copysign(apart, first.mean() - second.mean()) * (x + y)
    times = "" if ratio == 1 else f"{ratio:g} times "
    claim = Claim(f"variance of {what} at most {times}the other's", high=0.0)
    rounding = ROUNDING * float(np.abs(first).mean() * x.std() + np.abs(second).mean() * y.std())
    return judge_mean(gaps * len(gaps) / (len(gaps) - 1), claim, significance(), rounding)


def _compare(xs: Sample, ys: Sample, claim: Claim, what: str) -> Verdict:
    first, second = paired_numbers(xs, ys)
    if (verdict := unusable([first, second], what)) is not None:
        return verdict
    rounding = ROUNDING * float(np.median(np.maximum(np.abs(first), np.abs(second))))
    return judge_mean(differences(first, second), claim, significance(), rounding)
