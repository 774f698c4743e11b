"""Comparisons that return a verdict. NaN passes none of them."""

import builtins
import math
from typing import Any

import numpy as np

from relations.difference import ABSENT, Difference, brief, differences, is_number
from relations.verdict import Verdict


def equal(a: Any, b: Any, *, what: str = "") -> Verdict:
    """Holds when `a` and `b` are equal throughout. A failure names the first difference."""
    found = next(differences(a, b), None)
    if found is not None:
        return _unequal(found, what, 0.0)
    return Verdict("pass", "", a, b, 0.0) if is_number(a) else Verdict("pass")


def close(a: Any, b: Any, rel: float = 1e-9, abs: float = 0.0, *, what: str = "") -> Verdict:
    """Holds when all numbers in `a` and `b` agree as in `math.isclose`, and the rest is equal.
    A failure names the worst difference."""
    if not (rel >= 0 and abs >= 0):
        raise ValueError(f"rel and abs must be 0 or more, not {rel} and {abs}")
    least_room = math.inf

    def tolerance(x: Any, y: Any) -> float:
        return max(rel * float(max(builtins.abs(x), builtins.abs(y))), abs)

    def same(x: Any, y: Any) -> bool:
        nonlocal least_room
        gap = _gap(x, y)
        if not math.isfinite(gap):
            return False
        if builtins.abs(x) == math.inf:
            return True
        least_room = min(least_room, tolerance(x, y) - gap)
        return gap <= tolerance(x, y)

    def room(found: Difference) -> float:
        numeric = is_number(found.left) and is_number(found.right)
        gap = _gap(found.left, found.right) if numeric else math.nan
        return tolerance(found.left, found.right) - gap if math.isfinite(gap) else -math.inf

    worst = min(differences(a, b, same), key=room, default=None)
    if worst is not None:
        measurable = math.isfinite(room(worst))
        return _unequal(worst, what, tolerance(worst.left, worst.right) if measurable else 0.0)
    margin = least_room if math.isfinite(least_room) else None
    return Verdict("pass", "", a, b, margin) if is_number(a) else Verdict("pass", margin=margin)


def at_most(a: Any, b: Any, slack: float = 0.0, *, what: str = "") -> Verdict:
    """Holds when `a <= b + slack`. Sequences are compared item by item."""
    return _bounded(a, b, slack, what, upper=True)


def at_least(a: Any, b: Any, slack: float = 0.0, *, what: str = "") -> Verdict:
    """Holds when `a >= b - slack`. Sequences are compared item by item."""
    return _bounded(a, b, slack, what, upper=False)


def inapplicable(reason: str) -> Verdict:
    """The relation says nothing about this case."""
    return Verdict("inapplicable", str(reason))


def all_of(*verdicts: Verdict) -> Verdict:
    """The worst failure; else the first inapplicable verdict; else the narrowest pass."""
    if not verdicts:
        return inapplicable("there was nothing to compare")
    for verdict in verdicts:
        if not isinstance(verdict, Verdict):
            raise TypeError(f"all_of takes verdicts, one per argument, not {brief(verdict)}")
    # No tolerance would mend a failure that has no margin, so that is the worst of all.
    for outcome, unmeasured in (("fail", -math.inf), ("inapplicable", 0.0), ("pass", math.inf)):
        if found := [verdict for verdict in verdicts if verdict.outcome == outcome]:
            margins = [unmeasured if each.margin is None else each.margin for each in found]
            break
    return found[margins.index(min(margins))]


def _native(number: Any) -> Any:
    # Differences of numpy's unsigned integers wrap round.
    return number.item() if isinstance(number, np.generic) else number


def _gap(x: Any, y: Any) -> float:
    return 0.0 if x == y else float(abs(_native(x) - _native(y)))


def _unequal(found: Difference, what: str, tolerance: float) -> Verdict:
    place = " ".join(filter(None, (what, found.path))) or "the value"
    left, right = brief(found.left), brief(found.right)
    if left == right and isinstance(found.left, float):
        left, right = repr(_native(found.left)), repr(_native(found.right))
    message = f"{place} is {left}, expected {right}"
    margin = None
    if is_number(found.left) and is_number(found.right):
        gap = _gap(found.left, found.right)
        if math.isnan(gap):
            message += " (NaN equals nothing)"
        elif math.isinf(gap):
            margin = -math.inf
        else:
            margin = tolerance - gap
            message += f" ± {tolerance:.3g}" if tolerance else ""
    observed, bound = (None if side is ABSENT else side for side in found[1:])
    return Verdict("fail", message, observed, bound, margin)


def _bounded(a: Any, b: Any, slack: float, what: str, *, upper: bool) -> Verdict:
    if not (is_number(a) and is_number(b)):
        return _bounded_items(a, b, slack, what, upper=upper)
    a, b = _native(a), _native(b)
    bound = b if slack == 0 else b + slack if upper else b - slack
    holds = a <= bound if upper else a >= bound
    margin = _gap(a, bound)
    if holds:
        return Verdict("pass", "", a, bound, margin)
    side = "most" if upper else "least"
    message = f"{what or 'the value'} is {brief(a)}, expected at {side} {brief(bound)}"
    if math.isnan(margin):
        return Verdict("fail", f"{message} (NaN passes no bound)", a, bound)
    return Verdict("fail", message, a, bound, -margin)


def _bounded_items(a: Any, b: Any, slack: float, what: str, *, upper: bool) -> Verdict:
    left, right = np.asarray(a), np.asarray(b)
    if left.dtype.kind not in "biuf" or right.dtype.kind not in "biuf":
        raise TypeError(f"a bound compares numbers, not {brief(a)} and {brief(b)}")
    if left.ndim and right.ndim and left.shape != right.shape:
        raise ValueError(f"a bound compares like shapes, not {left.shape} and {right.shape}")
    pairs = zip(*(side.flat for side in np.broadcast_arrays(left, right)), strict=True)
    return all_of(
        *(
            _bounded(x, y, slack, f"{what or 'item '}[{index}]", upper=upper)
            for index, (x, y) in enumerate(pairs)
        )
    )
