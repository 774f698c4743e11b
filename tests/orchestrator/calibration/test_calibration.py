import math

import numpy as np
import pytest
from scipy import stats

from orchestrator.calibration.bounds import cases_needed, propose_tolerance, rate_bound
from tests.orchestrator.as_a_user import answer, simorph

SUITE = """
import simorph as sm

def suite(slack: float = 0.0):
    made = sm.Suite("noise", lambda case, ctx: ctx.rng("noise").normal(), lambda rng: rng.random())

    @made.relation(variants=2)
    def noisy(lab, case):
        return sm.at_most(lab.run(case, seed=lab.seed + lab.variant).output, 1.0, slack)

    made.relation(name="exact")(lambda lab, case: sm.equal(lab.run(case).output * 0, 0))
    made.relation(name="blunt")(lambda lab, case: lab.run(case).output < 1)
    made.relation(name="never")(lambda lab, case: sm.inapplicable("no"))
    return made
"""


@pytest.mark.parametrize(("alarms", "cases"), [(0, 100), (3, 40), (7, 7)])
def test_the_rate_bound_is_the_exact_binomial_one(alarms, cases):
    exact = stats.binomtest(alarms, cases, alternative="less").proportion_ci(0.95).high
    assert rate_bound(alarms, cases, 0.95) == pytest.approx(exact)


def test_the_cases_needed_are_the_fewest_that_will_do():
    needed = cases_needed(0.01, 0.95)
    assert rate_bound(0, needed, 0.95) <= 0.01 < rate_bound(0, needed - 1, 0.95)


@pytest.mark.parametrize("rate", [None, 0.1])
def test_the_statement_about_a_tolerance_is_wrong_about_once_in_twenty(rate):
    rng = np.random.default_rng(0)
    found = [propose_tolerance(rng.pareto(1, 150).tolist(), 0.95, rate) for _ in range(2000)]
    wrong = np.mean([1 / (1 + tolerance.amount) > tolerance.rate_bound for tolerance in found])
    assert 0.025 < wrong < 0.065
    assert found[0].rate_bound <= (rate or 0.02)


def test_no_tolerance_is_proposed_where_none_would_help():
    assert propose_tolerance([0.0, math.inf], 0.95) is None
    assert propose_tolerance([], 0.95) is None
    assert propose_tolerance([0.12341] * 99 + [math.inf], 0.95, 0.2).amount == 0.124


def test_the_proposed_tolerance_stops_the_alarms_and_limits_are_stated(tmp_path):
    (tmp_path / "suite.py").write_text(SUITE)
    found = answer(tmp_path, "calibrate", "suite.py", "--workers", 1)
    noisy, exact, blunt, never = found["relations"].values()
    assert noisy["cases"] == 100
    assert noisy["rate"] == pytest.approx(1 - stats.norm.cdf(1) ** 2, abs=0.12)
    assert noisy["rate"] < noisy["rate_bound"] > noisy["rate_bound_with_tolerance"]
    assert (exact["false_alarms"], exact["tolerance"]) == (0, 0)
    assert blunt["without_margin"] == blunt["false_alarms"] > 0
    assert blunt["tolerance"] is never["tolerance"] is never["rate"] is None
    for note in ("that takes 299", "blunt: ", "never was judged on no case"):
        assert note in " ".join(found["notes"])

    for scale, is_quiet in ((1, True), (0.98, False)):
        slack = f"slack={noisy['tolerance'] * scale}"
        again = simorph(tmp_path, "calibrate", "suite.py", "-k", "noisy", "--set", slack)
        assert (again.returncode, "none needed" in again.stdout) == (0, is_quiet)


def test_a_share_out_of_range_is_refused(tmp_path):
    done = simorph(tmp_path, "calibrate", "elevator", "--confidence", "95")
    assert (done.returncode, "such as 5% or 0.05" in done.stderr) == (2, True)
