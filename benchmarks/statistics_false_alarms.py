"""False alarms and power of the statistical comparators, over whole campaigns.

    python benchmarks/statistics_false_alarms.py [--campaigns 1000] [--checks 3] [--seeds 30]

Samples are drawn directly, and judged at the threshold that a campaign of that many checks has.
"""

import argparse

import numpy as np
from scipy.special import stdtr

from relations import statistics
from relations.lab import FALSE_ALARM_RATE, current_significance

NOISE = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "counts": lambda rng, n: rng.poisson(2, n),
    "rare events": lambda rng, n: rng.random(n) < 0.1,
}
COMPARATORS = {
    "mean_at_most": lambda draw: statistics.mean_at_most(draw(), draw()),
    "variance_at_most": lambda draw: statistics.variance_at_most(draw(), draw()),
    "same_distribution": lambda draw: statistics.same_distribution(draw(), draw()),
    "mean_rises": lambda draw: statistics.mean_rises([draw(), draw(), draw()]),
}


def alarm_rate(fails, options):
    campaigns = range(options.campaigns)
    return np.mean([any(fails() for _ in range(options.checks)) for _ in campaigns])


def plain_t_test_fails(gaps):
    t = gaps.mean() / gaps.std(ddof=1) * len(gaps) ** 0.5
    return stdtr(len(gaps) - 1, -t) < current_significance.get()


def no_effect(rng, options):
    print("Campaigns with a false alarm, both samples from one distribution")
    print(f"{'':20}" + "".join(f"{name:>13}" for name in NOISE))
    for name, compare in COMPARATORS.items():
        rates = []
        for noise in NOISE.values():

            def fails(noise=noise, compare=compare):
                return compare(lambda: noise(rng, options.seeds)).outcome == "fail"

            rates.append(alarm_rate(fails, options))
        print(f"{name:20}" + "".join(f"{rate:13.1%}" for rate in rates), flush=True)


def equal_means_of_unequal_shapes(rng, options):
    print("\nEqual means, but exponential against constant: the hardest side")
    for seeds in (options.seeds, 10 * options.seeds):

        def gaps(seeds=seeds):
            return 1 - rng.exponential(size=seeds)

        def fails(seeds=seeds):
            return statistics.mean_at_most(gaps(), np.zeros(seeds)).outcome == "fail"

        plain = alarm_rate(lambda: plain_t_test_fails(gaps()), options)
        print(f"{seeds:5} seeds: {alarm_rate(fails, options):.1%}; a plain t test {plain:.1%}")


def power(rng, options):
    print("\nChecks of mean_at_most that fail, by effect in standard deviations of a difference")
    sizes = (30, 100, 300, 1000)
    print(f"{'seeds':20}" + "".join(f"{size:13}" for size in sizes))
    for effect in (0.2, 0.5, 0.8):
        rates = [
            np.mean(
                [
                    statistics.mean_at_most(rng.normal(effect, 1, n), np.zeros(n)).outcome == "fail"
                    for _ in range(options.campaigns)
                ]
            )
            for n in sizes
        ]
        print(f"{effect:<20}" + "".join(f"{rate:13.1%}" for rate in rates))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=1000)
    parser.add_argument("--checks", type=int, default=3, help="sampling checks per campaign")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    current_significance.set(FALSE_ALARM_RATE / options.checks)
    rng = np.random.default_rng(options.seed)
    no_effect(rng, options)
    equal_means_of_unequal_shapes(rng, options)
    power(rng, options)


if __name__ == "__main__":
    main()
