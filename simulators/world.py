"""One run's calls to the live world: made, taped or replayed."""

import reprlib
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from simulators.encoding import decode, encode
from simulators.errors import Unavailable, Unstorable
from simulators.keys import content_key, key_of
from simulators.tape import Tape


class Refusal(BaseException):
    """Ends a run as `broken`, of this kind. No `except Exception` in the system may hide it."""

    kind: str


class Divergence(Refusal):
    """A replayed run made a call that is not on the tape."""

    kind = "divergence"


class Untapeable(Refusal):
    """A call's arguments or result are not data: a mistake in the suite, not in the simulator."""

    kind = "relation"


class OutOfTime(Refusal):
    """The world is too slow for the run to finish."""

    kind = "unavailable"


class RunWorld:
    def __init__(
        self, mode: str, tape: Tape, waiting: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._mode = mode
        self._tape = tape
        self._waiting = waiting
        self._occurrences: dict[bytes, int] = {}
        self._taped: list[bytes] = []
        self._outages: list[BaseException] = []
        self.called = False
        self.refusal: Refusal | None = None
        """Kept here too, since a bare `except` in the system can swallow the exception."""

    def call(self, name: str, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        self.called = True
        try:
            if self._mode not in ("capture", "replay"):
                return self._call_live(function, args)
            return self._call_taped(name, function, args)
        except Refusal as refusal:
            self.refusal = self.refusal or refusal
            raise

    @property
    def had_outage(self) -> bool:
        return bool(self._outages)

    def is_outage(self, error: BaseException) -> bool:
        """Whether `error`, or one that led to it, says that the world did not answer."""
        seen: list[BaseException] = []
        link: BaseException | None = error
        while link is not None and not any(link is earlier for earlier in seen):
            if isinstance(link, Unavailable) or any(link is outage for outage in self._outages):
                return True
            seen.append(link)
            link = link.__cause__ or link.__context__
        return False

    def discard(self) -> None:
        """Takes an unfinished run off the tape, so that its retry drives the world afresh."""
        for key in self._taped:
            if key not in self._tape.reread:
                del self._tape.entries[key]

    def _call_live(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        with self._waiting():
            try:
                return function(*args)
            except Exception as error:
                if _is_network_error(error):
                    self._outages.append(error)
                raise

    def _call_taped(self, name: str, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        call = content_key(_encode_for_tape([name, list(args)], f"the arguments of {name!r}"))
        occurrence = self._occurrences[call] = self._occurrences.get(call, 0) + 1
        key = key_of(call, occurrence)
        if key not in self._tape.entries:
            label = f"{name}({', '.join(map(reprlib.repr, args))})"
            if self._mode == "replay" and not self._tape.extend:
                raise Divergence(
                    f"the run diverged from the tape at {label}, occurrence {occurrence}. "
                    "Capture again, or add --extend to tape what is missing."
                )
            entry = self._record(label, function, args)
            # A concurrent run may have taped the same call meanwhile; then its answer stands.
            if self._tape.entries.setdefault(key, entry) is entry:
                self._taped.append(key)
                return self._play(entry)
        self._tape.reread.add(key)
        return self._play(self._tape.entries[key])

    def _record(self, label: str, function: Callable[..., Any], args: tuple[Any, ...]) -> bytes:
        try:
            result = self._call_live(function, args)
        except Unavailable:
            raise
        except Exception as error:
            return encode([label, True, _encode_error(error)])
        return encode([label, False, _encode_for_tape(result, f"the result of {label}")])

    def _play(self, entry: bytes) -> Any:
        label, raised, blob = decode(entry)
        if not raised:
            return decode(blob)
        error = _decode_error(blob, label)
        if _is_network_error(error):
            self._outages.append(error)
        raise error


def _encode_for_tape(value: Any, what: str) -> bytes:
    try:
        return encode(value)
    except Unstorable as error:
        raise Untapeable(f"{what} cannot be taped: {error}") from None


def _is_network_error(error: BaseException) -> bool:
    # By name, because the libraries' errors share no base class and are not ours to import.
    names = {kind.__name__ for kind in type(error).__mro__}
    return isinstance(error, OSError | EOFError) or bool(
        names & {"HTTPException", "TransportError", "ClientError", "ConnectionException"}
    )


def _encode_error(error: Exception) -> bytes:
    def storable(value: Any) -> Any:
        try:
            encode(value)
        except Unstorable:
            return str(value)
        return value

    kind = type(error)
    attributes = {name: storable(value) for name, value in vars(error).items()}
    return encode([kind.__module__, kind.__name__, list(map(storable, error.args)), attributes])


def _decode_error(blob: bytes, label: str) -> Exception:
    module, name, args, attributes = decode(blob)
    kind = getattr(sys.modules.get(module), name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        raise Untapeable(f"{label} raised {module}.{name}, which cannot be raised from a tape")
    # Not through __init__, whose arguments need not be the error's `args`.
    error = kind.__new__(kind, *args)
    error.args = tuple(args)
    vars(error).update(attributes)
    return error
