"""Two runs of fixed processor time per check. The verdict carries when they began and ended."""

import time

import simorph as sm


def spin(seconds):
    # Processor time and not a count of turns, since a shared host's speed drifts.
    began, enough = time.monotonic(), time.thread_time() + seconds
    while time.thread_time() < enough:
        sum(range(500))
    return began, time.monotonic()


def suite(seconds: float):
    spinning = sm.Suite("spinning", lambda case, ctx: spin(seconds), lambda rng: rng.random())

    @spinning.relation
    def in_order(lab, case):
        source, follow_up = lab.run(case), lab.run(case + 1)
        return sm.at_most(source.output[0], follow_up.output[1])

    return spinning
