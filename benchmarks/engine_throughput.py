"""Each backend's rate of runs as a share of a bare multiprocessing.Pool's, start-up apart.

python benchmarks/engine_throughput.py [--rounds 1] [--seconds 15]
"""

import argparse
import multiprocessing
import statistics
import tempfile
from pathlib import Path

from suites.spinning import spin

import simorph as sm
from orchestrator.workers.processes import usable_cores

SUITE = Path(__file__).parent / "suites" / "spinning.py"


def pool_seconds(run_seconds, runs):
    with multiprocessing.Pool(usable_cores()) as pool:
        began, ended = zip(*pool.map(spin, [run_seconds] * runs), strict=True)
    return max(ended) - min(began)


def campaign_seconds(run_seconds, runs, ray):
    with tempfile.TemporaryDirectory() as store:
        table = sm.run(
            SUITE, cases=runs // 2, ray=ray, settings={"seconds": run_seconds}, store=store
        )
    assert set(table["outcome"].to_pylist()) == {"pass"}
    return max(table["bound"].to_pylist()) - min(table["observed"].to_pylist())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=15)
    arguments = parser.parse_args()
    for run_seconds in (0.010, 0.001):
        runs = 2 * int(arguments.seconds * usable_cores() / run_seconds / 2)
        ratios = {"processes": [], "ray": []}
        for _ in range(arguments.rounds):
            bare = pool_seconds(run_seconds, runs)
            ratios["processes"].append(bare / campaign_seconds(run_seconds, runs, None))
            ratios["ray"].append(bare / campaign_seconds(run_seconds, runs, "local"))
        for backend, values in ratios.items():
            each = ", ".join(f"{value:.2f}" for value in values)
            median = statistics.median(values)
            print(f"{run_seconds * 1000:g} ms runs, {backend}: {median:.2f} of Pool ({each})")


if __name__ == "__main__":
    main()
