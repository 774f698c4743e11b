"""What a test may do to a stand-in or a device."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

Value = bool | int | float


class Target(Protocol):
    """A control system seen through its signals. Raises `Unavailable` when out of reach."""

    def reset(self) -> None:
        """Return to the state after start-up, with every input at its default."""

    def force(self, values: Mapping[str, Value]) -> None:
        """Set inputs, which keep their values until forced again or reset."""

    def wait(self, seconds: float) -> None:
        """Let at least this much time pass on the target's clock."""

    def read(self, names: Sequence[str]) -> dict[str, Value]:
        """The present values of inputs or outputs."""

    def now(self) -> float:
        """Seconds on the target's clock. Only differences have a meaning."""


MakeStandIn = Callable[[int], Target]
"""Builds a stand-in from a seed."""
