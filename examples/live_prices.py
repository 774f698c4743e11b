"""A simulator that reads a changing world: flaky online, and stable from a tape.

simorph run examples/live_prices.py --mode online --repeats 3
simorph run examples/live_prices.py --mode capture
simorph run examples/live_prices.py --mode replay --repeats 3
"""

import random

import simorph as sm


def fetch_price(hour):
    """Stands for a web service whose quotes move while we test."""
    return 20 + hour % 12 + random.SystemRandom().uniform(-3, 3)


def charging(case, ctx):
    """Charges a car for as many hours as it needs, in the cheapest hours of its stay."""
    prices = [ctx.call("price", fetch_price, hour) for hour in range(case["stay"])]
    return {"bill": sum(sorted(prices)[: case["need"]])}


def make_case(rng):
    return {"stay": int(rng.integers(6, 12)), "need": int(rng.integers(1, 5))}


suite = sm.Suite("charging", charging, make_case, count=40, modes=["online", "capture", "replay"])


@suite.relation
def longer_stay_costs_no_more(lab, case):
    before = lab.run(case)
    after = lab.run({**case, "stay": case["stay"] + 1})
    return sm.at_most(after.output["bill"], before.output["bill"])
