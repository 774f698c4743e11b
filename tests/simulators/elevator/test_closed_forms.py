import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulators.elevator.dispatchers.eta import EtaDispatcher
from simulators.elevator.physics import fly
from simulators.elevator.simulation import simulate
from tests.simulators.elevator.scenarios import case_of


@pytest.mark.parametrize(("metres", "seconds"), [(0.5, 2.201), (3.6, 4.520), (36, 17.567)])
def test_a_simulated_flight_takes_the_published_time(metres, seconds):
    case = case_of((0, 1, 2), levels=[0, metres], car={"start_delay": 0})
    [[flight]] = simulate({**case, "trace": True}, EtaDispatcher)["trace"]
    assert flight["arrived"] - flight["left"] == pytest.approx(seconds, abs=0.0015)


@given(st.floats(0.1, 300), st.floats(0.01, 50), st.floats(0.3, 10), st.floats(0.3, 3))
def test_a_farther_floor_takes_longer_and_is_decided_later(distance, more, speed, jerk):
    near, far = fly(distance, speed, 1, jerk), fly(distance + more, speed, 1, jerk)
    assert near.duration < far.duration
    assert near.commit < far.commit
    assert near.commit < near.duration
    assert distance / near.duration < near.peak_speed <= speed * (1 + 1e-9)


def round_trip_formula(floors, persons):
    stops = floors * (1 - (1 - 1 / floors) ** persons)
    height = 3.6 * (floors - sum((i / floors) ** persons for i in range(1, floors)))
    hop = height / stops
    stop_time = fly(hop, 2.5, 1, 1.5).duration + 0.5 - hop / 2.5 + 2 + 3
    return 2 * height / 2.5 + (stops + 1) * stop_time + 2 * persons * 1.2


def simulated_round_trip(floors, persons, trips=200):
    """One car that always leaves the lobby full, with no dwell, as the formula assumes."""
    destinations = np.random.default_rng(0).integers(2, floors + 2, persons * trips).tolist()
    case = case_of(
        *((0, 1, floor) for floor in destinations),
        floors=floors + 1,
        car={"capacity": 75 * persons, "dwell": 0},
    )
    [flights] = simulate({**case, "trace": True}, EtaDispatcher)["trace"]
    return np.diff([flight["left"] for flight in flights if flight["from"] == 1]).mean()


def test_the_formula_gives_the_worked_example():
    assert round_trip_formula(12, 13.6) == pytest.approx(147.03, abs=0.01)


@pytest.mark.parametrize(("floors", "persons"), [(12, 13), (12, 14), (6, 8), (20, 16)])
def test_the_up_peak_round_trip_matches_the_formula(floors, persons):
    expected = round_trip_formula(floors, persons)
    assert simulated_round_trip(floors, persons) == pytest.approx(expected, rel=0.02)
