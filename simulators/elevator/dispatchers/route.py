"""Forecast one car's route: when it answers each of its calls, and what that costs.

Buttons do not tell who stands behind them. The forecast assumes one person of the usual mass, who
rides to the last floor that the car serves in that direction.
"""

from collections.abc import Sequence

from simulators.elevator.interface import DOWN, UP, Call, CarSpec, CarView, Installation

Forecast = tuple[float, dict[int, int]]
"""The route's cost under the building's policy, and the arrival time for each call's index."""


def forecast(
    installation: Installation,
    spec: CarSpec,
    car: CarView,
    calls: Sequence[Call],
    taken: Sequence[int],
    now: int,
) -> Forecast:
    """The route of `car` if it has the calls at the ascending indexes `taken`, and no more come."""
    floor, direction, clock, origin, room, aboard, boarding = car
    riders = dict(aboard)
    person, policy = installation.person_mass, installation.policy
    pending = [(calls[index].floor, calls[index].direction) for index in taken]
    indexes = list(taken)
    etas = {}
    waiting = overdue = riding = starts = 0
    if boarding:
        _add_rider(riders, spec, direction)
        room -= person
        clock += installation.board_time
    if origin:
        floor = _next_stop(floor, direction, riders, pending, room >= person)
        clock += spec.flight[origin][floor]
    while riders or pending:
        leaving = riders.pop(floor, 0)
        riding += leaving * (clock - now)
        room += leaving * person
        if not riders:
            direction = _heading(floor, direction, pending)
        entering = 0
        while (floor, direction) in pending and room >= person:
            place = pending.index((floor, direction))
            del pending[place]
            index = indexes.pop(place)
            etas[index] = clock
            wait = clock - calls[index].since
            waiting += wait
            if wait > policy.long_wait:
                overdue += wait - policy.long_wait
            riding -= clock - now
            _add_rider(riders, spec, direction)
            room -= person
            entering += 1
        if not direction:
            break
        if leaving or entering:
            clock += spec.door_open + spec.dwell + spec.door_close
            clock += leaving * installation.alight_time + entering * installation.board_time
        stop = _next_stop(floor + direction, direction, riders, pending, room >= person)
        clock += spec.flight[floor][stop]
        starts += 1
        floor = stop
    cost = waiting + policy.long_wait_weight * overdue + policy.ride_weight * riding
    return cost + policy.start_cost * starts, etas


def _add_rider(riders: dict[int, int], spec: CarSpec, direction: int) -> None:
    destination = spec.floors[-1] if direction == UP else spec.floors[0]
    riders[destination] = riders.get(destination, 0) + 1


def _heading(here: int, direction: int, pending: Sequence[tuple[int, int]]) -> int:
    """Where an empty car goes next."""
    if not pending:
        return 0
    if not direction:
        floor, wanted = pending[0]
        if floor == here:
            return wanted
        return UP if floor > here else DOWN
    for floor, wanted in pending:
        if (floor - here) * direction > 0 or (floor == here and wanted == direction):
            return direction
    return -direction


def _next_stop(
    first: int,
    direction: int,
    riders: dict[int, int],
    pending: Sequence[tuple[int, int]],
    has_room: bool,
) -> int:
    """Where a moving car stops, if `first` is the nearest floor at which it can."""
    if riders:
        stop = min(riders) if direction == UP else max(riders)
    else:
        # An empty car turns at its farthest call.
        stop = first
        for floor, _ in pending:
            if (floor - stop) * direction > 0:
                stop = floor
    if has_room:
        for floor, wanted in pending:
            if wanted == direction and first * direction <= floor * direction < stop * direction:
                stop = floor
    return stop
