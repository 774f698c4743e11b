"""The elevator suite: `simorph run elevator`."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from relations.elevator import bounds, decisions, exact, sources
from relations.elevator.chart import journeys
from relations.elevator.features import cost, features
from relations.suite import Suite
from simulators.context import Context
from simulators.elevator.dispatchers.loading import dispatcher_file, load_dispatcher
from simulators.elevator.interface import DispatcherFactory
from simulators.elevator.simulation import Case, is_valid, simulate
from simulators.errors import InputError

SOURCES = 140

# What each promise adds to the relations that every dispatcher keeps, with their variants.
_ALWAYS: dict[Callable[..., Any], int] = {
    exact.repeat: 1,
    exact.later_calls: 1,
    exact.hidden_destination: 1,
    exact.scale_lengths: 1,
}
PROMISES: dict[str, dict[Callable[..., Any], int]] = {
    "timeless": {exact.shift_time: 1},
    "memoryless": {exact.far_apart: 1},
    "symmetric": {exact.mirror: 1},
    "order_free": {exact.renumber_cars: 1},
    "prompt": {exact.best_car_alone: 1},
    "forecasts": {decisions.forecast_comes_true: 2},
    "least_cost": {decisions.no_better_car: 2},
    "reassigns": {decisions.no_move_missed: 2, decisions.moves_pay_off: 2},
}


def suite(
    *,
    building: Path | None = None,
    passengers: Path | None = None,
    traffic: str | None = None,
    dispatcher: str | DispatcherFactory = "eta",
) -> Suite:
    """Tests a dispatcher. See docs/elevator.md for the arguments."""
    inputs = sources.read_inputs(building, passengers, traffic)
    for note in inputs.notes:
        logging.getLogger("simorph").warning("%s: %s", building, note)
    files = list(inputs.files)
    if isinstance(dispatcher, str):
        files.extend(filter(None, [dispatcher_file(dispatcher)]))
    factory = load_dispatcher(dispatcher) if isinstance(dispatcher, str) else dispatcher
    files.extend(getattr(factory, "files", ()))

    def system(case: Case, ctx: Context) -> dict[str, Any]:
        return simulate(case, factory)

    elevator = Suite(
        "elevator",
        system,
        inputs.cases,
        count=SOURCES,
        cost=cost,
        features=features,
        objectives="c15",
        valid=is_valid,
        files=files,
        modes=("offline",),
        chart=journeys,
    )
    add_relations(elevator, getattr(factory, "promises", ()))
    return elevator


def add_relations(target: Suite, promises: Iterable[str]) -> None:
    """Adds the relations that a dispatcher with these promises must keep."""
    made = [promises] if isinstance(promises, str) else list(promises)
    for promise in made:
        if promise not in PROMISES:
            raise InputError(
                f"the dispatcher promises {promise!r}; the promises are {', '.join(PROMISES)}"
            )
    units = bounds.LEAST_COST if "least_cost" in made else bounds.ANY_DISPATCHER
    for pattern in (bounds.additional_call, bounds.additional_cars, bounds.initial_positions):
        add = target.relation(name=pattern.__name__, variants=3, params={"metric": bounds.METRICS})
        add(partial(pattern, units=units))
    for relations in (_ALWAYS, *(added for name, added in PROMISES.items() if name in made)):
        for relation, variants in relations.items():
            target.relation(variants=variants)(relation)
