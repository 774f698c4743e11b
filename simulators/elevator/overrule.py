"""What would have happened had one decision been different, and then stood."""

from collections.abc import Sequence

from simulators.elevator.interface import Assignment, Call, CarView, Dispatcher


class Overruled:
    """Follows a dispatcher up to its decision number `decision`, and then moves no call again.

    `cars`, if given, replaces that decision.
    """

    def __init__(self, inner: Dispatcher, decision: int, cars: Sequence[int] | None) -> None:
        self._inner = inner
        self._remaining = decision
        self._cars = cars

    def assign(
        self, now: int, cars: Sequence[CarView], calls: Sequence[Call]
    ) -> Sequence[Assignment | int | None]:
        remaining = self._remaining
        self._remaining -= 1
        if remaining == 0 and self._cars is not None:
            return list(self._cars)
        if remaining >= 0:
            return self._inner.assign(now, cars, calls)
        if all(call.car is not None for call in calls):
            return [call.car for call in calls]
        answers = self._inner.assign(now, cars, calls)
        return [
            answer if call.car is None else call.car
            for call, answer in zip(calls, answers, strict=True)
        ]
