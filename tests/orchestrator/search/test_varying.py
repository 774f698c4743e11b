import contextlib
from dataclasses import dataclass

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.search.varying import Unlike, Varier


@dataclass(frozen=True)
class Window:
    start: float
    end: float


def make(rng):
    count, start = int(rng.integers(2, 7)), rng.uniform(0, 10)
    return {
        "times": sorted(rng.uniform(0, 60, count).round(1).tolist()),
        "sizes": rng.integers(1, 50, count).tolist(),
        "shares": rng.dirichlet([1, 1, 1]),
        "window": Window(start, start + rng.uniform(0, 5)),
        "bits": int(rng.choice([8, 16, 64])),
        "policy": str(rng.choice(["fifo", "lifo"])),
        "gravity": 9.81,
        "trips": [dict(zip("ab", rng.permutation(4).tolist(), strict=False)) for _ in range(2)],
    }


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.integers(0, 10**6))
def test_varied_cases_keep_all_that_the_suites_cases_have_in_common(seed):
    rng = np.random.default_rng(seed)
    cases = [make(rng) for _ in range(40)]
    varier, case, changed = Varier(cases), cases[0], set()
    latest = max(each["times"][-1] for each in cases)
    for _ in range(300):
        with contextlib.suppress(Unlike):
            case, move = varier.vary(case, rng)
            case, _ = varier.go_on(case, move, 3.0)
            changed |= {place[0] for place in move}
        times = case["times"]
        assert times == sorted(times) == [round(time, 1) for time in times]
        assert times[0] >= 0 and times[-1] <= latest
        assert len(times) == len(case["sizes"])
        assert all(type(size) is int for size in case["sizes"])
        assert abs(case["shares"].sum() - 1) < 1e-5
        assert case["window"].start < case["window"].end
        assert case["bits"] in (8, 16, 64) and case["policy"] in ("fifo", "lifo")
        assert case["gravity"] == 9.81
        assert all(trip["a"] != trip["b"] for trip in case["trips"])
    assert changed >= {"times", "sizes", "window", "bits", "trips"}


def test_a_case_may_be_a_bare_number_or_have_nothing_to_vary():
    rng = np.random.default_rng(0)
    assert 1.5 <= Varier([1.5, 2.5, 4.0]).vary(2.5, rng)[0] <= 4.0
    assert Varier([{"a": 1}, {"a": 1}]).vary({"a": 1}, rng) == ({"a": 1}, {})
