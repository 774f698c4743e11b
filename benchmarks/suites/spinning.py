"""Two runs of fixed CPU work per check. The verdict carries when they began and ended."""

import time

import simorph as sm


def spin(turns):
    began = time.monotonic()
    total = 0
    for number in range(turns):
        total += number * number
    return began, time.monotonic()


def suite(turns: int):
    spinning = sm.Suite("spinning", lambda case, ctx: spin(turns), lambda rng: rng.random())

    @spinning.relation
    def in_order(lab, case):
        source, follow_up = lab.run(case), lab.run(case + 1)
        return sm.at_most(source.output[0], follow_up.output[1])

    return spinning
