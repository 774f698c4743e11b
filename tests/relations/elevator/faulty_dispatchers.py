"""For each relation, a dispatcher with the kind of fault that it is there to catch."""

from dataclasses import replace
from itertools import count

from simulators.elevator.dispatchers.eta import EtaDispatcher
from simulators.elevator.dispatchers.nearest import NearestCarDispatcher


def choosing(rule):
    """A dispatcher that makes the default's promises and gives each new call to `rule`'s car."""

    class Faulty:
        promises = EtaDispatcher.promises

        def __init__(self, installation):
            self.turns = count()

        def assign(self, now, cars, calls):
            return [rule(self, now, cars, c) if c.car is None else c.car for c in calls]

    return Faulty


def misreading(**wrong):
    """The default dispatcher with parts of the building's policy wrong."""

    class Faulty(EtaDispatcher):
        def __init__(self, installation):
            super().__init__(replace(installation, policy=replace(installation.policy, **wrong)))

    return Faulty


class ForgetsBoardingTime(EtaDispatcher):
    def __init__(self, installation):
        super().__init__(replace(installation, board_time=0))


class HoldsCallsWhileIdle(NearestCarDispatcher):
    """After a quiet spell it is slow to wake up."""

    promises = EtaDispatcher.promises

    def assign(self, now, cars, calls):
        if now > 60_000 and now - calls[0].since < 300_000 and not any(c.direction for c in cars):
            return [None] * len(calls)
        return super().assign(now, cars, calls)


class OverflowsBeyondFourCars(EtaDispatcher):
    def assign(self, now, cars, calls):
        if len(cars) > 4:
            return [call.cars[0] for call in calls]
        return super().assign(now, cars, calls)


class StuckIfACarStartsAtTheLobby(EtaDispatcher):
    stuck = None

    def assign(self, now, cars, calls):
        if self.stuck is None:
            self.stuck = any(car.floor == 1 for car in cars)
        if self.stuck:
            return [call.cars[0] for call in calls]
        return super().assign(now, cars, calls)


def nth(call, number):
    return call.cars[number % len(call.cars)]


def farthest(self, now, cars, call):
    return max(call.cars, key=lambda car: abs(cars[car].floor - call.floor))


_SHARED_TURNS = count()

BY_RELATION = {
    "additional_call": HoldsCallsWhileIdle,
    "additional_cars": OverflowsBeyondFourCars,
    "initial_positions": StuckIfACarStartsAtTheLobby,
    "repeat": choosing(lambda self, now, cars, call: nth(call, next(_SHARED_TURNS))),
    "later_calls": choosing(lambda self, now, cars, call: nth(call, next(_SHARED_TURNS))),
    "hidden_destination": choosing(lambda self, now, cars, call: nth(call, next(_SHARED_TURNS))),
    "scale_lengths": choosing(lambda self, now, cars, call: nth(call, next(_SHARED_TURNS))),
    "shift_time": choosing(lambda self, now, cars, call: nth(call, now // 1000)),
    "far_apart": choosing(lambda self, now, cars, call: nth(call, next(self.turns))),
    "mirror": choosing(lambda self, now, cars, call: nth(call, call.floor)),
    "renumber_cars": choosing(lambda self, now, cars, call: call.cars[0]),
    "best_car_alone": choosing(farthest),
    "forecast_comes_true": ForgetsBoardingTime,
    "no_better_car": misreading(ride_weight=0),
    "no_move_missed": misreading(reassign_gain=10**9),
    "moves_pay_off": misreading(reassign_gain=1),
}
