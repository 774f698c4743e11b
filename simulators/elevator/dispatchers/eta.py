"""Estimated-time-of-arrival dispatching, with reassignment and load awareness.

A new call goes to the car whose route it makes least dearer, counting the delay to everyone else
that car serves. Once people have boarded and their floors are known, calls move between cars for
as long as a move saves more than the policy's `reassign_gain`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from simulators.elevator.dispatchers.route import Forecast, forecast
from simulators.elevator.interface import Assignment, Call, CarView, Installation


class EtaDispatcher:
    promises = (
        "timeless",
        "memoryless",
        "symmetric",
        "order_free",
        "prompt",
        "forecasts",
        "least_cost",
        "reassigns",
    )

    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    def assign(self, now: int, cars: Sequence[CarView], calls: Sequence[Call]) -> list[Assignment]:
        plan = _Plan(self._installation, now, cars, calls)
        new = [index for index, call in enumerate(calls) if call.car is None]
        for index in new:
            plan.place(index)
        if not new:
            plan.improve()
        return plan.assignments()


class _Offer(NamedTuple):
    """What it would cost a car to take one more call. Ties go to the first name."""

    extra: float
    name: str
    car: int
    taken: list[int]
    route: Forecast


class _Plan:
    """Which calls each car has, with the forecast of its route."""

    def __init__(
        self, installation: Installation, now: int, cars: Sequence[CarView], calls: Sequence[Call]
    ) -> None:
        self._installation = installation
        self._now = now
        self._cars = cars
        self._calls = calls
        self._owners = {index: call.car for index, call in enumerate(calls) if call.car is not None}
        self._taken: list[list[int]] = [[] for _ in cars]
        for index, car in self._owners.items():
            self._taken[car].append(index)
        self._routes = [self._forecast(car, taken) for car, taken in enumerate(self._taken)]

    def place(self, index: int) -> None:
        self._accept(index, min([self._offer(index, car) for car in self._calls[index].cars]))

    def improve(self) -> None:
        """Go round the calls until none of them is worth moving."""
        index = settled = 0
        while settled < len(self._calls):
            settled = 1 if self._move(index) else settled + 1
            index = (index + 1) % len(self._calls)

    def assignments(self) -> list[Assignment]:
        return [
            Assignment(car, self._routes[car][1][index])
            for index, car in sorted(self._owners.items())
        ]

    def _move(self, index: int) -> bool:
        owner = self._owners[index]
        offers = [self._offer(index, car) for car in self._calls[index].cars if car != owner]
        if not offers:
            return False
        best = min(offers)
        rest = [other for other in self._taken[owner] if other != index]
        relieved = self._forecast(owner, rest)
        saving = self._routes[owner][0] - relieved[0] - best.extra
        if saving <= self._installation.policy.reassign_gain:
            return False
        self._taken[owner] = rest
        self._routes[owner] = relieved
        self._accept(index, best)
        return True

    def _offer(self, index: int, car: int) -> _Offer:
        taken = sorted([*self._taken[car], index])
        route = self._forecast(car, taken)
        extra = route[0] - self._routes[car][0]
        return _Offer(extra, self._installation.cars[car].name, car, taken, route)

    def _accept(self, index: int, offer: _Offer) -> None:
        self._owners[index] = offer.car
        self._taken[offer.car] = offer.taken
        self._routes[offer.car] = offer.route

    def _forecast(self, car: int, taken: list[int]) -> Forecast:
        spec = self._installation.cars[car]
        return forecast(self._installation, spec, self._cars[car], self._calls, taken, self._now)
