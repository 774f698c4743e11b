"""Made-up scores and features, for tests and benchmarks. Higher scores are better."""

import numpy as np


def _regions(x, rng):
    """Each quadrant of two features has its own best of 30 options."""
    return np.eye(30)[(x[:, 0] > 0) + 2 * (x[:, 1] > 0)] + rng.normal(0, 0.1, (len(x), 30))


def _exclusive_or(x, rng):
    return np.eye(2)[((x[:, 0] > 0) ^ (x[:, 1] > 0)).astype(int)] + rng.normal(0, 0.2, (len(x), 2))


def _run_times(x, rng):
    """Instances differ in size by orders of magnitude."""
    logs = x[:, :3] @ rng.normal(0, 0.7, (3, 6)) + 2 * x[:, [3]]
    return -np.exp(logs + rng.normal(0, 0.5, logs.shape))


def _rare_losses(x, rng):
    """The first option mostly wins a little. Where x0 > 0, its rare losses outweigh that."""
    loses = (x[:, 0] > 0) & (rng.random(len(x)) < 0.25)
    return np.column_stack([np.where(loses, -8.0, 1.0), np.zeros(len(x))])


def _no_signal(x, rng):
    return rng.normal([0.4, 0, 0, 0], 1, (len(x), 4))


KINDS = {
    "regions": _regions,
    "exclusive or": _exclusive_or,
    "run times": _run_times,
    "rare losses": _rare_losses,
    "no signal": _no_signal,
}


def planted(kind, seed, instances=300, features=8):
    rng = np.random.default_rng([seed, 1])
    values = rng.normal(size=(instances, features))
    return KINDS[kind](values, rng), values
