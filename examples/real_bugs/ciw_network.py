"""A line of queues in Ciw, with a switch for each feature that ciw_suite.py compares."""

import math

import ciw

# More random times than any case uses up, since Ciw would start the sequence again.
DRAWS = 400


def simulate(case, ctx):
    ciw.seed(ctx.seed)
    node_class = ciw.PSNode if case.get("sharing") else ciw.Node
    options = {"exact": 26} if case.get("exact") else {"node_class": node_class}
    tracker = ciw.trackers.SystemPopulation()
    simulation = ciw.Simulation(network(case, ctx), tracker=tracker, **options)
    for time in [*case.get("pauses", []), case["until"]]:
        simulation.simulate_until_max_time(time)
    records = simulation.get_all_records(only=["service"])
    records.sort(key=lambda record: (record.id_number, record.node))
    first = simulation.transitive_nodes[0]
    return {
        "exits": [float(record.exit_date) for record in records],
        "first_waits": [float(record.waiting_time) for record in records if record.node == 1],
        "arrived": simulation.nodes[0].number_of_individuals,
        "utilisation": float(first.server_utilisation or 0),
        "history": [[float(time), population] for time, population in tracker.history],
    }


def network(case, ctx):
    def times(name, mean):
        return ciw.dists.Sequential((mean * ctx.rng(name).exponential(size=DRAWS)).tolist())

    nodes = case["nodes"]
    count = len(nodes)
    arrivals = times("arrivals", case["gap"])
    if "last_arrival" in case:
        arrivals = ciw.dists.PoissonIntervals(
            [1 / case["gap"]], [case["period"]], max_sample_date=case["last_arrival"]
        )
    settings = {
        "arrival_distributions": [arrivals] + [None] * (count - 1),
        "service_distributions": [times(f"work {n}", nodes[n]["work"]) for n in range(count)],
        "number_of_servers": [servers(node["servers"], case) for node in nodes],
        "queue_capacities": [node["room"] for node in nodes],
        "routing": [
            [float(to == n + 1 and not nodes[to].get("unreachable")) for to in range(count)]
            for n in range(count)
        ],
    }
    if case.get("patient"):
        settings["reneging_time_distributions"] = [ciw.dists.Deterministic(math.inf)] * count
    if case.get("never_baulk"):
        settings["baulking_functions"] = [lambda *_, **__: 0.0] * count
    if case.get("batches_of_one"):
        settings["batching_distributions"] = [ciw.dists.Deterministic(1)] * count
    if case.get("empty_class"):
        settings = with_empty_urgent_class(settings, count)
    return ciw.create_network(**settings)


def servers(number, case):
    if "shift" not in case:
        return number
    return ciw.Schedule([number], [case["shift"]], preemption=case.get("handover", False))


def with_empty_urgent_class(settings, count):
    urgent = {
        "arrival_distributions": [None] * count,
        "service_distributions": [ciw.dists.Deterministic(1)] * count,
        "routing": settings["routing"],
    }
    by_class = {key: {"usual": settings[key], "urgent": urgent[key]} for key in urgent}
    priorities = ({"urgent": 0, "usual": 1}, ["resume"] * count)
    return {**settings, **by_class, "priority_classes": priorities}
