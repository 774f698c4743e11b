"""Made-up selection problems, and their exact optimum, for tests and benchmarks."""

import numpy as np

from selection.problem import Problem


def paper_sized(seed=0, sources=140, pairs=1200, relations=3):
    """Scenarios of about three minutes, whose follow-ups resemble their source."""
    rng = np.random.default_rng(seed)
    source = np.sort(np.arange(pairs) % sources)
    seconds = rng.uniform(90, 270, sources)
    passengers = rng.integers(5, 60, sources).astype(float)
    distance = np.round(passengers * rng.uniform(2, 7, sources))
    extra = rng.integers(0, 2, pairs)
    return Problem(
        cost=seconds[source] + extra * rng.uniform(0, 30, pairs),
        source=source,
        source_cost=seconds,
        relation=np.arange(pairs) % relations,
        features={
            "passengers": passengers[source] + extra,
            "distance": distance[source] + extra * rng.integers(1, 10, pairs),
        },
        source_features={"passengers": passengers, "distance": distance},
    )


def independent(cost, relation=None, **features):
    """Pairs that share no source."""
    count = len(cost)
    relation = np.zeros(count) if relation is None else relation
    return Problem(cost, np.arange(count), np.zeros(count), relation, features)


def total(problem, feature, pairs):
    own, shared = problem.feature(feature)
    return own[pairs].sum() + shared[np.unique(problem.source[pairs])].sum()


def upper_bound(problem, feature, budget, gap=1e-4):
    """What scipy's MILP solver proves that no selection exceeds; within `gap` of the optimum."""
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    pairs, sources = len(problem), len(problem.source_cost)
    needs = sparse.csr_array((np.ones(pairs), (np.arange(pairs), problem.source)), (pairs, sources))
    result = milp(
        -np.concatenate(problem.feature(feature)),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(np.concatenate([problem.cost, problem.source_cost]), ub=budget),
            LinearConstraint(sparse.hstack([sparse.eye_array(pairs), -needs]), ub=0),
            LinearConstraint(sparse.hstack([-needs.T, sparse.eye_array(sources)]), ub=0),
        ],
        options={"mip_rel_gap": gap},
    )
    return -result.mip_dual_bound
