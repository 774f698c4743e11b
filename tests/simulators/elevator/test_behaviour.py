import pytest

from simulators.elevator.dispatchers.eta import EtaDispatcher
from simulators.elevator.dispatchers.nearest import NearestCarDispatcher
from simulators.elevator.interface import DispatchError
from simulators.elevator.simulation import is_valid, simulate
from tests.simulators.elevator.scenarios import case_of

# A car that takes one person at time 0 leaves after opening, boarding, dwell and closing.
DEPARTURE = 2 + 1.2 + 1 + 3


def run(case, dispatcher=EtaDispatcher):
    return simulate({**case, "trace": True}, dispatcher)


def stops(output, car=0):
    return [flight["to"] for flight in output["trace"][car]]


def answering(answer):
    class Fixed:
        def __init__(self, installation):
            pass

        def assign(self, now, cars, calls):
            return answer(calls)

    return Fixed


def test_a_lone_journey_takes_doors_transfer_and_flight():
    output = run(case_of((0, 1, 2)))
    assert output["waits"] == [0]
    assert output["rides"] == [pytest.approx(DEPARTURE + 0.5 + 4.52, abs=0.002)]


@pytest.mark.parametrize(("offset", "route"), [(-0.01, [6, 10]), (0.01, [10, 6, 10])])
def test_a_car_stops_for_a_call_only_while_it_can_still_brake(offset, route):
    # At full speed, braking for a floor 18 m away begins 18 / 2.5 s after the motor starts.
    last_moment = DEPARTURE + 0.5 + 18 / 2.5
    assert stops(run(case_of((0, 1, 10), (last_moment + offset, 6, 10)))) == route


def test_a_call_in_the_other_direction_waits_for_the_way_back():
    assert stops(run(case_of((0, 1, 9), (1, 5, 2)))) == [9, 5, 2]


def test_someone_who_does_not_fit_is_left_behind_and_calls_again():
    output = run(case_of((0, 1, 3, 90), (0, 1, 3, 90), (0, 1, 3, 50), car={"capacity": 150}))
    assert stops(output) == [3, 1, 3]
    assert output["waits"][0] == output["waits"][2] == 0 < output["waits"][1]


def test_a_full_car_passes_landing_calls():
    assert stops(run(case_of((0, 1, 9), (1, 5, 9), car={"capacity": 100}))) == [9, 5, 9]


def test_a_latecomer_steps_in_and_holds_the_doors():
    output = run(case_of((0, 1, 5), (3, 1, 5)))
    assert output["waits"] == [0, 0]
    assert output["trace"][0][0]["left"] == pytest.approx(DEPARTURE + 1.2)


def test_nobody_takes_a_car_that_does_not_serve_their_floor():
    cars = [{"floors": [1, 2, 3]}, {"start": 10}]
    assert run(case_of((0, 1, 3), (0, 1, 8), cars=cars))["cars"] == [0, 1]


def test_the_dispatcher_sees_a_destination_only_after_boarding():
    seen = {}

    class Watching(NearestCarDispatcher):
        def assign(self, now, cars, calls):
            seen[now] = dict(cars[0].riders)
            return super().assign(now, cars, calls)

    run(case_of((0, 1, 7), (1, 4, 2)), Watching)
    assert (seen[0], seen[1000], seen[2000]) == ({}, {}, {7: 1})


def test_lifting_a_full_car_takes_more_energy_than_lowering_it():
    up = run(case_of((0, 1, 10, 950)))
    down = run(case_of((0, 10, 1, 950), cars=[{"start": 10}]))
    assert up["energy"] > 3 * down["energy"] > 0


@pytest.mark.parametrize(("gain", "car"), [(3, 0), (3600, 1)])
def test_a_call_moves_when_a_rider_turns_out_to_get_off_early(gain, car):
    cars = [{"start": 2}, {"start": 20}]
    case = case_of((0, 2, 3), (1, 1, 20), floors=20, cars=cars, policy={"reassign_gain": gain})
    assert run(case)["cars"] == [0, car]


@pytest.mark.parametrize("dispatcher", [EtaDispatcher, NearestCarDispatcher])
def test_a_full_car_is_passed_over(dispatcher):
    case = case_of((0, 1, 10), (5, 3, 10), cars=[{"capacity": 75}, {"start": 8}])
    assert run(case, dispatcher)["cars"] == [0, 1]


@pytest.mark.parametrize("car", [1, 2, -1, "0", 0.0, True])
def test_an_illegal_assignment_is_rejected(car):
    case = case_of((0, 5, 1), cars=[{}, {"floors": [1, 2]}])
    with pytest.raises(DispatchError, match=r"down call at floor 5 .* are \[0\]"):
        run(case, answering(lambda calls: [car]))


@pytest.mark.parametrize("answer", [None, [], [0, 0], {0: 0}])
def test_each_call_needs_one_answer(answer):
    with pytest.raises(DispatchError, match="one answer for each of 1 calls"):
        run(case_of((0, 5, 1)), answering(lambda calls: answer))


def test_a_dispatcher_that_starves_a_call_ends_the_run():
    with pytest.raises(DispatchError, match="starves the down call at floor 5"):
        run(case_of((0, 5, 1)), answering(lambda calls: [None]))


def test_a_dispatcher_that_keeps_reconsidering_ends_the_run():
    class Dithering:
        """Sends a car, and thinks better of it halfway."""

        def __init__(self, installation):
            self.now = 0

        def assign(self, now, cars, calls):
            self.now = now
            return [0 if cars[0].floor < 5 else None]

        def wake_at(self):
            return self.now + 400

    with pytest.raises(DispatchError, match="starves the down call at floor 10"):
        run(case_of((0, 10, 1)), Dithering)


def test_an_overruled_decision_stands():
    case = case_of((0, 2, 5), cars=[{}, {"start": 10}])
    assert run(case)["cars"] == [0]
    assert run({**case, "overrule": {"decision": 0, "cars": [1]}})["cars"] == [1]


@pytest.mark.parametrize(
    "case",
    [
        case_of(),
        case_of((0, 1, 1)),
        case_of((0, 1, 11)),
        case_of((-1, 1, 2)),
        case_of((float("nan"), 1, 2)),
        case_of((0, 1, 2, 5000)),
        case_of((0, 1)),
        case_of((0, 1, 2), cars=[]),
        case_of((0, 1, 2), cars=[{"floors": [1, 3]}]),
        case_of((0, 1, 2), levels=[0, 0]),
        {"passengers": [[0, 1, 2]], "building": case_of()["building"]},
        [],
    ],
)
def test_a_case_that_cannot_be_simulated_is_invalid(case):
    assert not is_valid(case)
