"""Jerk-limited flight between floors, after Peters (2000), and the energy it takes."""

import math
from dataclasses import dataclass

GRAVITY = 9.81
# The counterweight balances the empty car plus this share of its capacity.
BALANCE = 0.45
# Car, counterweight and ropes together, as a multiple of the capacity.
MOVING_MASS = 3.0
EFFICIENCY = 0.75
JOULES_PER_KWH = 3.6e6


@dataclass(frozen=True, slots=True)
class Flight:
    """A flight from rest to rest, in seconds and metres a second."""

    duration: float
    commit: float
    """Until this moment it is the same as every longer flight, so the car may still choose."""
    peak_speed: float


def fly(distance: float, speed: float, acceleration: float, jerk: float) -> Flight:
    """The fastest flight over `distance` within the three limits."""
    acceleration = min(acceleration, math.sqrt(speed * jerk))
    ramp = acceleration / jerk
    if distance >= speed * (ramp + speed / acceleration):
        cruise = distance / speed
        return Flight(cruise + ramp + speed / acceleration, cruise, speed)
    if distance >= 2 * acceleration * ramp * ramp:
        duration = ramp + math.sqrt(ramp * ramp + 4 * distance / acceleration)
        return Flight(duration, duration / 2 - ramp, 2 * distance / duration)
    duration = math.cbrt(32 * distance / jerk)
    return Flight(duration, duration / 4, jerk * (duration / 4) ** 2)


def flight_energy(rise: float, peak_speed: float, load: float, capacity: float) -> float:
    """Kilowatt-hours drawn by one flight of a drive that does not regenerate."""
    lifting = (load - BALANCE * capacity) * GRAVITY * rise
    starting = (MOVING_MASS * capacity + load) * peak_speed * peak_speed / 2
    return ((lifting if lifting > 0 else 0.0) + starting) / EFFICIENCY / JOULES_PER_KWH
