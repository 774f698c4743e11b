"""A small stand-in for the tests: a lamp that follows its switch after a delay."""

from simulators.sil.stand_in import StandIn

ON = {"inputs": {"switch": True}, "expected": {"lamp": True}, "within": 1.0}


def lamp(delay=0.1):
    def build(env, signals):
        def scan():
            since = 0.0
            while True:
                if signals["switch"] == signals["lamp"]:
                    since = env.now
                elif env.now - since >= delay:
                    signals["lamp"] = signals["switch"]
                signals["doubled"] = 2 * signals["level"]
                signals["halved"] = signals["gain"] / 2
                yield env.timeout(0.01)

        env.process(scan())

    inputs = {"switch": False, "level": 7, "gain": 0.0}
    return StandIn(build, inputs, {"lamp": False, "doubled": 0, "halved": 0.0}, warm_up=0.02)


def stand_in(seed):
    return lamp()
