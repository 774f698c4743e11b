from relations.traffic_master.link import Link
from simulators.elevator.interface import UP, Assignment, Call

TIMEOUT = 100


class Master:
    """Gives every call to car 1, and notes when and what it was asked."""

    def __init__(self):
        self.asked = []

    def assign(self, now, cars, calls):
        self.asked.append((now, [call.floor for call in calls]))
        return [Assignment(1) for _ in calls]


def linked(*frames):
    master = Master()
    return Link(master, iter(frames).__next__, TIMEOUT), master


def call(floor, car=None):
    return Call(floor, UP, 0, (0, 1), car)


def test_a_call_has_no_car_until_the_answer_is_back():
    link, _ = linked(10, 20)
    assert (link.assign(0, [], [call(3)]), link.wake_at()) == ([None], 30)
    assert (link.assign(30, [], [call(3)]), link.wake_at()) == ([1], None)
    assert link.longest_silence == 30


def test_a_lost_request_never_reaches_the_master_and_is_sent_again():
    link, master = linked(None, 10, 10)
    link.assign(0, [], [call(3)])
    assert link.assign(link.wake_at(), [], [call(3)]) == [None]
    assert link.assign(link.wake_at(), [], [call(3)]) == [1]
    assert (master.asked, link.longest_silence) == ([(100, [3])], 120)


def test_an_answer_after_the_timeout_counts_as_lost():
    link, _ = linked(60, 60, 5, 5)
    link.assign(0, [], [call(3)])
    assert (link.assign(TIMEOUT, [], [call(3)]), link.wake_at()) == ([None], 110)


def test_a_call_lit_during_an_exchange_goes_with_the_next():
    link, master = linked(10, 10, 10, 10)
    link.assign(0, [], [call(3)])
    link.assign(5, [], [call(3), call(7)])
    assert link.assign(20, [], [call(3), call(7)]) == [1, None]
    assert link.assign(40, [], [call(3, 1), call(7)]) == [1, 1]
    assert (master.asked, link.longest_silence) == ([(0, [3]), (20, [3, 7])], 35)


def test_a_button_that_went_out_and_is_lit_again_starts_afresh():
    link, _ = linked(10, 10, 10, 10)
    link.assign(0, [], [call(3)])
    assert link.assign(9000, [], [call(3)]) == [None]
    assert link.assign(9020, [], [call(3)]) == [1]
    assert link.longest_silence == 20
