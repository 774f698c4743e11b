"""The cheapest check there is: one relation, two runs of a sine, on each case."""

import math

import simorph as sm

suite = sm.Suite("trivial", lambda case, ctx: math.sin(case), lambda rng: rng.random())


@suite.relation
def periodic(lab, case):
    source, follow_up = lab.run(case), lab.run(case + 2 * math.pi)
    return sm.close(follow_up.output, source.output, abs=1e-9)
