"""Ciw 3.2.4 starts its arrivals again in a period whose rate is 0. Fixed in 3.2.5.

simorph run examples/real_bugs/ciw_quiet_period.py                      # fails
simorph run examples/real_bugs/ciw_quiet_period.py --set release=3.2.5  # passes
"""


def simulate(case, ctx):
    """Runs in Ciw's own environment, which has no Simorph: hence the imports in functions."""
    import ciw

    ciw.seed(ctx.seed)
    rates = [period["rate"] for period in case["periods"]]
    ends = [period["end"] for period in case["periods"]]
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.PoissonIntervals(rates, ends, max_sample_date=ends[-1])],
        service_distributions=[ciw.dists.Deterministic(0)],
        number_of_servers=[1],
    )
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_time(ends[-1])
    return {"arrivals": len(simulation.get_all_records())}


def suite(release: str = "3.2.4"):
    import simorph as sm

    system = sm.PythonFunction(f"{__file__}:simulate", requirements=[f"ciw=={release}"])
    day = {"periods": [{"rate": 3, "end": 4}, {"rate": 2, "end": 8}]}
    arrivals = sm.Suite(f"ciw-{release}-arrivals", system, cases=[day])
    sm.ready.add_inert(arrivals, "periods", {"rate": 0, "end": 24}, name="quiet_period")
    return arrivals
