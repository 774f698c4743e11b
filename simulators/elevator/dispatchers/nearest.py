"""Collective nearest-car dispatching: a call goes, once and for all, to the closest fitting car."""

from collections.abc import Sequence

from simulators.elevator.interface import Call, CarView, Installation

# How well a car is placed for a call, best first.
_ON_ITS_WAY, _FACING_THE_WRONG_WAY, _GOING_AWAY, _FULL = range(4)


class NearestCarDispatcher:
    promises = ("timeless", "memoryless", "symmetric", "order_free", "prompt")

    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    def assign(self, now: int, cars: Sequence[CarView], calls: Sequence[Call]) -> list[int]:
        return [self._nearest(call, cars) if call.car is None else call.car for call in calls]

    def _nearest(self, call: Call, cars: Sequence[CarView]) -> int:
        def rank(index: int) -> tuple[int, int, str]:
            car, spec = cars[index], self._installation.cars[index]
            return self._placing(call, car), spec.flight[car.floor][call.floor], spec.name

        return min(call.cars, key=rank)

    def _placing(self, call: Call, car: CarView) -> int:
        if car.room < self._installation.person_mass:
            return _FULL
        if (call.floor - car.floor) * car.direction < 0:
            return _GOING_AWAY
        if car.direction == -call.direction:
            return _FACING_THE_WRONG_WAY
        return _ON_ITS_WAY
