"""Each backend's rate of runs as a share of a bare multiprocessing.Pool's, start-up apart.

python benchmarks/engine_throughput.py [--rounds 3] [--seconds 4]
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


def turns_for(seconds):
    fastest = min(end - began for began, end in (spin(100_000) for _ in range(20)))
    return int(100_000 * seconds / fastest)


def pool_seconds(turns, runs):
    with multiprocessing.Pool(usable_cores()) as pool:
        began, ended = zip(*pool.map(spin, [turns] * runs), strict=True)
    return max(ended) - min(began)


def campaign_seconds(turns, runs, ray):
    with tempfile.TemporaryDirectory() as store:
        table = sm.run(SUITE, cases=runs // 2, ray=ray, settings={"turns": turns}, store=store)
    assert set(table["outcome"].to_pylist()) == {"pass"}
    return max(table["bound"].to_pylist()) - min(table["observed"].to_pylist())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4)
    arguments = parser.parse_args()
    for run_seconds in (0.010, 0.001):
        turns = turns_for(run_seconds)
        runs = 2 * int(arguments.seconds * usable_cores() / run_seconds / 2)
        ratios = {"processes": [], "ray": []}
        for _ in range(arguments.rounds):
            bare = pool_seconds(turns, runs)
            ratios["processes"].append(bare / campaign_seconds(turns, runs, None))
            ratios["ray"].append(bare / campaign_seconds(turns, runs, "local"))
        for backend, values in ratios.items():
            each = ", ".join(f"{value:.2f}" for value in values)
            median = statistics.median(values)
            print(f"{run_seconds * 1000:g} ms runs, {backend}: {median:.2f} of Pool ({each})")


if __name__ == "__main__":
    main()
