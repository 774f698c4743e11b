"""Puts dispatcher.c under the elevator suite.

cc -o examples/c_dispatcher/dispatcher examples/c_dispatcher/dispatcher.c
simorph run elevator --set dispatcher=examples/c_dispatcher/bridge.py:CDispatcher
"""

import simorph as sm

# The program keeps nothing between calls, so one process serves all the runs of a worker.
program = sm.Command(["./dispatcher"], persistent=True)


class CDispatcher:
    promises = ("timeless", "memoryless", "symmetric", "order_free", "prompt")
    files = program.files

    def __init__(self, installation):
        self.installation = installation

    def assign(self, now, cars, calls):
        return [self.ask(call, cars) if call.car is None else call.car for call in calls]

    def ask(self, call, cars):
        specs = self.installation.cars
        numbers = [call.floor, call.direction, len(call.cars)]
        # The program gives a tie to the first car, which must not depend on the order of listing.
        for index in sorted(call.cars, key=lambda index: specs[index].name):
            car = cars[index]
            is_full = car.room < self.installation.person_mass
            flight = specs[index].flight[car.floor][call.floor]
            numbers += [index, car.floor, car.direction, len(car.riders), int(is_full), flight]
        return program(numbers, sm.Context())
