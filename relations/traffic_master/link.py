"""The cars' end of the bus: it asks the traffic master, waits for the answer, and asks again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from simulators.elevator.interface import Assignment, Call, CarView, Dispatcher

Transit = Callable[[], int | None]
"""Sends a frame: its milliseconds on the bus, or None if it is lost."""
_Button = tuple[int, int, int, tuple[int, ...]]


@dataclass(frozen=True)
class _Exchange:
    """A request in flight. It ends with the master's answer, or without one at the timeout."""

    ends: int
    answers: dict[_Button, int | None] | None


class Link:
    """A dispatcher that passes every question to `master` over a bus, one request at a time.

    The master sees the cars as they were when the request left. Until its answer is back, calls
    keep the car that they have, and new ones have none.
    """

    def __init__(self, master: Dispatcher, transit: Transit, timeout: int) -> None:
        self._master = master
        self._transit = transit
        self._timeout = timeout
        self._exchange: _Exchange | None = None
        self._has_news = False
        self._unanswered_since: dict[_Button, int] = {}
        self.longest_silence = 0
        """The longest that a lit button went without an answer from the master."""

    def assign(self, now: int, cars: Sequence[CarView], calls: Sequence[Call]) -> list[int | None]:
        if self._exchange is not None and now > self._exchange.ends:
            # No wake-up came, so every button had gone out by then, and the answer is void.
            self._exchange, self._unanswered_since = None, {}
        self._time_silences(now, calls)
        # Unless this is the wake-up that was asked for, something has happened.
        self._has_news |= self._exchange is None or now != self._exchange.ends
        calls = self._receive(now, calls)
        if self._exchange is None and self._has_news:
            self._has_news = False
            self._exchange = self._request(now, cars, calls)
            calls = self._receive(now, calls)
        return [call.car for call in calls]

    def wake_at(self) -> int | None:
        return None if self._exchange is None else self._exchange.ends

    def _time_silences(self, now: int, calls: Sequence[Call]) -> None:
        waiting = [_button(call) for call in calls if call.car is None]
        self._unanswered_since = {b: self._unanswered_since.get(b, now) for b in waiting}
        oldest = min(self._unanswered_since.values(), default=now)
        self.longest_silence = max(self.longest_silence, now - oldest)

    def _request(self, now: int, cars: Sequence[CarView], calls: Sequence[Call]) -> _Exchange:
        there = self._transit()
        if there is not None:
            answers = self._master.assign(now, cars, calls)
            back = self._transit()
            if back is not None and there + back <= self._timeout:
                chosen = [a.car if isinstance(a, Assignment) else a for a in answers]
                return _Exchange(
                    now + there + back, dict(zip(map(_button, calls), chosen, strict=True))
                )
        return _Exchange(now + self._timeout, None)

    def _receive(self, now: int, calls: Sequence[Call]) -> Sequence[Call]:
        if self._exchange is None or now < self._exchange.ends:
            return calls
        answers, self._exchange = self._exchange.answers, None
        if answers is None:
            self._has_news = True
            return calls
        self._has_news |= any(_button(call) not in answers for call in calls)
        for button in answers:
            self._unanswered_since.pop(button, None)
        return [call._replace(car=answers.get(_button(call), call.car)) for call in calls]


def _button(call: Call) -> _Button:
    return call.floor, call.direction, call.since, call.cars
