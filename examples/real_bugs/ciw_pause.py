"""Ciw 3.2.7 reports another server utilisation after a pause. No release is known to be right.

simorph run examples/real_bugs/ciw_pause.py
"""


def simulate(case, ctx):
    """An M/M/2 queue. Runs in Ciw's own environment, which has no Simorph."""
    import ciw

    ciw.seed(ctx.seed)
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(case["arrival_rate"])],
        service_distributions=[ciw.dists.Exponential(1.0)],
        number_of_servers=[2],
    )
    simulation = ciw.Simulation(network)
    for time in [*case.get("pauses", []), case["until"]]:
        simulation.simulate_until_max_time(time)
    return {
        "exits": sorted(record.exit_date for record in simulation.get_all_records()),
        "utilisation": simulation.transitive_nodes[0].server_utilisation,
    }


def make_case(rng):
    return {"arrival_rate": rng.uniform(0.5, 1.8), "until": int(rng.integers(20, 100))}


def is_valid(case):
    return case["arrival_rate"] > 0 and case["until"] > 0


def suite(release: str = "3.2.7"):
    import simorph as sm

    system = sm.PythonFunction(f"{__file__}:simulate", requirements=[f"ciw=={release}"])
    queue = sm.Suite(f"ciw-{release}-pause", system, make_case, count=20, valid=is_valid)
    # The first relation holds, so the pause changes the statistic and not the simulation.
    sm.ready.pause_and_resume(queue, "until", output="exits", name="same_customers")
    sm.ready.pause_and_resume(queue, "until", output="utilisation", name="same_utilisation")
    return queue
