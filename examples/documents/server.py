"""A stand-in for the document server in the running example of Zafar et al.'s TIGER+."""


class Server:
    def __init__(self):
        self.clock = 0.0
        self.reset()

    def reset(self):
        self.inputs = {"DOC_REQUESTED": False, "USER_IS_MANAGER": False, "REQUEST_APPROVED": False}

    def force(self, values):
        self.inputs.update(values)

    def wait(self, seconds):
        self.clock += seconds

    def now(self):
        return self.clock

    def read(self, names):
        valid = self.inputs["USER_IS_MANAGER"] or self.inputs["REQUEST_APPROVED"]
        signals = {**self.inputs, "DOC_PREVIEW": self.inputs["DOC_REQUESTED"] and valid}
        return {name: signals[name] for name in names}


def stand_in(seed):
    return Server()
