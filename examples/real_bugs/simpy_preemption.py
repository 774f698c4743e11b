"""SimPy 3.0.10 counts a pre-empted job's time in the queue as work done. Fixed in 3.0.11.

simorph run examples/real_bugs/simpy_preemption.py                       # fails
simorph run examples/real_bugs/simpy_preemption.py --set release=3.0.11  # passes
"""


def simulate(case, ctx):
    """Runs in the old SimPy's own environment, which has no Simorph."""
    import simpy

    env = simpy.Environment()
    machine = simpy.PreemptiveResource(env)
    ends = []

    def job(arrival, work, priority):
        yield env.timeout(arrival)
        while work > 0:
            with machine.request(priority, preempt=case["preempt"]) as turn:
                try:
                    yield turn
                    yield env.timeout(work)
                    work = 0
                except simpy.Interrupt as interrupt:
                    work -= env.now - interrupt.cause.usage_since
        ends.append(env.now)

    for details in case["jobs"]:
        env.process(job(**details))
    env.run()
    return {"end": max(ends, default=0)}


def make_case(rng):
    jobs = [
        {"arrival": rng.uniform(0, 20), "work": rng.uniform(1, 6), "priority": rng.integers(4)}
        for _ in range(8)
    ]
    return {"jobs": jobs, "preempt": False}


def suite(release: str = "3.0.10"):
    import simorph as sm

    system = sm.PythonFunction(f"{__file__}:simulate", requirements=[f"simpy=={release}"])
    machine = sm.Suite(f"simpy-{release}", system, make_case, count=20)

    @machine.relation
    def preemption_conserves_work(lab, case):
        in_turn, preempted = lab.run(case), lab.run({**case, "preempt": True})
        return sm.close(preempted.output["end"], in_turn.output["end"], what="the end of work")

    return machine
