"""The interval for a mean of paired differences, and the verdict that it gives on a claim."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relations.statistics.samples import Floats
from relations.verdict import Verdict

# Beyond this many seeds, an estimate of the seeds needed says only that the effect is too small.
MOST_SEEDS = 1_000_000

# Differences that agree to this many digits are one value of a discrete output.
_TIE_DIGITS = 9


@dataclass(frozen=True)
class Estimate:
    """The moments of the differences, from which an interval follows for any count of seeds."""

    seeds: int
    mean: float
    spread: float
    skew: float

    def interval(self, tail: float, seeds: int | None = None) -> tuple[float, float]:
        """Student's interval, each end wrong with chance `tail`, widened on the skewed side.

        The widening is twice the first Cornish-Fisher term: the samples that raise false alarms
        are those that missed the long tail, and so show too little skew. It never narrows the
        other side.
        """
        from scipy.special import stdtrit

        seeds = seeds or self.seeds
        critical = -float(stdtrit(seeds - 1, min(tail, 0.5)))
        lean = self.skew * (2 * critical**2 + 1) / (3 * math.sqrt(seeds))
        error = self.spread / math.sqrt(seeds)
        return (
            self.mean - (critical + max(-lean, 0.0)) * error,
            self.mean + (critical + max(lean, 0.0)) * error,
        )


@dataclass(frozen=True)
class Claim:
    """The mean difference lies from `low` to `high`; one of them may be infinite."""

    words: str
    low: float = -math.inf
    high: float = math.inf
    needs_evidence: bool = False

    @property
    def ends(self) -> int:
        return math.isfinite(self.low) + math.isfinite(self.high)

    def room(self, value: float) -> float:
        """How far inside the claim a value lies; negative outside."""
        return min(value - self.low, self.high - value)

    def nearest_end(self, value: float) -> float:
        return self.low if value - self.low < self.high - value else self.high


def estimate(gaps: Floats) -> Estimate:
    # Scaling first keeps the cubes of very large and very small outputs within range.
    scale = float(np.abs(gaps).max()) or 1.0
    scaled = gaps / scale
    if np.ptp(scaled) < 10.0**-_TIE_DIGITS:
        return Estimate(len(gaps), float(np.median(gaps)), 0.0, 0.0)
    centred = scaled - scaled.mean()
    skew = float((centred**3).mean() / (centred**2).mean() ** 1.5)
    spread = float(scaled.std(ddof=1)) * scale
    return Estimate(len(gaps), float(scaled.mean()) * scale, spread, skew)


def judge_mean(gaps: Floats, claim: Claim, significance: float, rounding: float = 0.0) -> Verdict:
    """Judges a claim about the mean of paired differences, each known to within `rounding`."""
    found = estimate(gaps)
    bound = claim.nearest_end(found.mean)
    if abs(found.mean - bound) <= rounding:
        found = replace(found, mean=bound)
    tail = significance / claim.ends
    low, high = found.interval(tail)
    details: dict[str, Any] = {
        "seeds": found.seeds,
        "effect": found.mean,
        "effect_size": found.mean / found.spread if found.spread else None,
        "interval": [low, high],
        "significance": significance,
    }
    evidence = f"difference {found.mean:.4g}, interval {low:.4g} to {high:.4g}, {found.seeds} seeds"
    # Negative exactly when the whole interval lies outside the claim.
    margin = min(high - claim.low, claim.high - low)
    fewest = _fewest_seeds_for_ties(gaps, bound, tail)

    if margin >= 0 and not claim.needs_evidence:
        message = f"no evidence against {claim.words}: {evidence}"
        return Verdict("pass", message, found.mean, bound, margin, details)
    if found.seeds >= fewest:
        if margin < 0:
            message = f"expected {claim.words}, but found {evidence}"
            return Verdict("fail", message, found.mean, bound, margin, details)
        if claim.low < low and high < claim.high:
            return Verdict("pass", f"{claim.words}: {evidence}", found.mean, bound, margin, details)

    needed = _seeds_to_decide(found, claim, tail, fewest)
    advice = f"about {needed:,} seeds would" if needed else "more seeds are unlikely to"
    message = f"cannot decide {claim.words}: {evidence}; {advice} decide it"
    details["seeds_needed"] = needed
    return Verdict("inapplicable", message, found.mean, bound, None, details)


def _fewest_seeds_for_ties(gaps: Floats, bound: float, tail: float) -> int:
    """The seeds that discrete differences need before their spread can be believed.

    Ten differences of +1 have no spread, yet a fair coin gives them once in 1,024 times. So
    the chance that every seed off the bound falls on one side must itself be below `tail`.
    """
    scale = max(float(np.abs(gaps).max()), abs(bound)) or 1.0
    offsets = np.round((gaps - bound) / scale, _TIE_DIGITS)
    informative = np.count_nonzero(offsets)
    if len(np.unique(np.abs(offsets))) == len(offsets) or not informative:
        return 0
    return math.ceil(math.ceil(-math.log2(tail)) * len(offsets) / informative)


def _seeds_to_decide(found: Estimate, claim: Claim, tail: float, fewest: int) -> int | None:
    """The seeds at which the interval would clear the claim's end, if the moments stayed."""
    if claim.room(found.mean) == 0:
        return None
    seeds = max(found.seeds + 1, fewest)
    while seeds <= MOST_SEEDS:
        low, high = found.interval(tail, seeds)
        if high < claim.low or low > claim.high or (claim.low < low and high < claim.high):
            return seeds
        seeds = math.ceil(seeds * 1.05)
    return None
