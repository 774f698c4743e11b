"""Dispatchers that a user might write: plain, unlike the built-in ones, and correct."""


class ClosestCar:
    """Counts floors, ignores direction and load, and breaks ties by place in the list."""

    promises = ("timeless", "memoryless", "symmetric")

    def __init__(self, installation):
        pass

    def assign(self, now, cars, calls):
        return [
            min(call.cars, key=lambda car: abs(cars[car].floor - call.floor))
            if call.car is None
            else call.car
            for call in calls
        ]


class LeastBusy:
    """Spreads the work over the cars, and promises nothing."""

    def __init__(self, installation):
        pass

    def assign(self, now, cars, calls):
        answers = [call.car for call in calls]
        for index, call in enumerate(calls):
            if call.car is None:
                ranks = [
                    (answers.count(car) + len(cars[car].riders), abs(cars[car].floor - call.floor))
                    for car in call.cars
                ]
                answers[index] = call.cars[ranks.index(min(ranks))]
        return answers
