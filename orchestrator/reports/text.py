"""User text made safe to show."""

import math
import re
from typing import Any

# Control characters other than tab and newline, and what XML forbids besides.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """With control characters spelt out, so that they move no cursor and break no XML."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def json_ready(value: Any) -> Any:
    """Plain data as strict JSON allows it: NaN and infinities become text, and bytes hex."""
    if isinstance(value, dict):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, str | int | float) else str(value)
