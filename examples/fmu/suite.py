"""Four ready-made relations on an FMU.

python examples/fmu/build.py room.fmu
simorph run examples/fmu/suite.py
"""

import simorph as sm


def make_case(rng):
    switches = sorted(rng.uniform(0, 3600, 3))
    return {
        "stop": 3600,
        "step": 300,
        "parameters": {"initial": rng.uniform(10, 25), "outside": rng.uniform(-10, 15)},
        "inputs": {"power": [[time, rng.uniform(0, 2000)] for time in switches]},
    }


def suite(fmu: str = "room.fmu"):
    room = sm.Suite("room", system=sm.FMU(fmu), cases=make_case)
    temperatures = ["parameters.initial", "parameters.outside"]
    sm.ready.replicable(room)
    sm.ready.split_step(room, "step", output="temperature.-1")
    sm.ready.shift(room, temperatures, by=5, moves="temperature")
    sm.ready.monotone(room, "inputs.power.*.1", by=100, rises="temperature", name="more_heat")
    return room
