"""Small cases for the tests, written out or drawn by Hypothesis."""

from itertools import accumulate

from hypothesis import strategies as st


def case_of(*journeys, floors=10, cars=({},), **building):
    """Each journey is (time, origin, destination) with an optional mass."""
    fields = ("time", "origin", "destination", "mass")
    return {
        "building": {
            "levels": [round(3.6 * floor, 1) for floor in range(floors)],
            "cars": list(cars),
            **building,
        },
        "passengers": [dict(zip(fields, journey, strict=False)) for journey in journeys],
    }


@st.composite
def cases(draw):
    """Cramped buildings with round figures, so that ties and full cars are common."""
    heights = draw(st.lists(st.sampled_from([0.5, 3, 3, 3, 20]), min_size=1, max_size=7))
    floor = st.integers(1, len(heights) + 1)
    cars = []
    for index in range(draw(st.integers(1, 4))):
        car = {
            "capacity": draw(st.sampled_from([150, 225, 1000])),
            "speed": draw(st.sampled_from([1, 1, 6])),
            "dwell": draw(st.sampled_from([0, 1])),
            "door_open": draw(st.sampled_from([0, 2])),
        }
        if index and draw(st.booleans()):
            car["floors"] = sorted(draw(st.sets(floor, min_size=2)))
        car["start"] = draw(st.sampled_from(car["floors"]) if "floors" in car else floor)
        cars.append(car)
    passenger = st.tuples(
        st.integers(0, 40),
        st.lists(floor, min_size=2, max_size=2, unique=True),
        st.sampled_from([20, 75, 75, 70.3, 150]),
    )
    return {
        "building": {"levels": list(accumulate(heights, initial=0)), "cars": cars},
        "passengers": [
            {"time": time, "origin": origin, "destination": destination, "mass": mass}
            for time, (origin, destination), mass in draw(
                st.lists(passenger, min_size=1, max_size=16)
            )
        ],
    }
