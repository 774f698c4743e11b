"""The suite that the drill benchmarks run. Its own crashes must stay apart from the drill's."""

import os
import time

import simorph as sm


def suite(seconds: float = 0.01):
    def system(case, ctx):
        time.sleep(seconds)
        if case["n"] == 13:
            os._exit(1)
        if case["n"] == 26:
            raise ValueError("a planted bug")
        return case["n"] % 7 + ctx.rng("noise").random()

    planted = sm.Suite("planted", system, lambda rng: {"n": int(rng.integers(50))}, count=60)

    @planted.relation
    def rising(lab, case):
        before, after = lab.run(case), lab.run({"n": case["n"] + 1})
        return sm.at_most(before.output, after.output)

    @planted.relation
    def periodic(lab, case):
        if case["n"] % 5 == 0:
            return sm.inapplicable("every fifth case is left out")
        return sm.equal(lab.run(case).output, lab.run({"n": case["n"] + 7}).output)

    @planted.relation
    def repeatable(lab, case):
        return sm.equal(lab.run(case).output, lab.run(case, replica=1).output)

    return planted
