"""Small steps from which follow-ups are made. None changes its argument."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from simulators.elevator.building import compile_building, ticks
from simulators.elevator.simulation import Case

Item = TypeVar("Item")
Output = Mapping[str, Any]


def pick(rng: np.random.Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.random() * len(items))]


def with_building(case: Case, **changes: Any) -> dict[str, Any]:
    return {**case, "building": {**case["building"], **changes}}


def with_starts(building: Mapping[str, Any], starts: Sequence[int]) -> dict[str, Any]:
    cars = [{**car, "start": start} for car, start in zip(building["cars"], starts, strict=True)]
    return {**building, "cars": cars}


def with_random_starts(building: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    specs = compile_building(building).installation.cars
    return with_starts(building, [pick(rng, spec.floors) for spec in specs])


def named_cars(case: Case) -> list[dict[str, Any]]:
    """The cars with the names that they would otherwise owe to their place in the list."""
    return [{"name": str(place), **car} for place, car in enumerate(case["building"]["cars"], 1)]


def in_order(case: Case) -> list[dict[str, Any]]:
    return sorted(case["passengers"], key=lambda row: ticks(row["time"]))


def delayed(rows: Sequence[Mapping[str, Any]], milliseconds: int) -> list[dict[str, Any]]:
    return [{**row, "time": (ticks(row["time"]) + milliseconds) / 1000} for row in rows]


def pickups(rows: Sequence[Mapping[str, Any]], output: Output) -> list[int]:
    """When each passenger's wait ended, in milliseconds."""
    return [
        ticks(row["time"]) + ticks(wait) for row, wait in zip(rows, output["waits"], strict=True)
    ]
