"""Trivial checks a second, stored, against gemtest 1.0.1, which stores nothing here.

python benchmarks/engine_gemtest.py [PYTHON_WITH_GEMTEST]

gemtest needs an older numpy, so without an argument it is installed in an environment of its own.
Each tool's start-up, measured on one check, is taken off.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

SUITE = Path(__file__).parent.resolve() / "suites" / "trivial.py"
GEMTEST = """
import math
import gemtest as gmt

periodic = gmt.create_metamorphic_relation(name="periodic", data=[n / {n} for n in range({n})])

@gmt.transformation(periodic)
def one_turn(source):
    return source + 2 * math.pi

@gmt.relation(periodic)
def same(source, follow_up):
    return abs(source - follow_up) <= 1e-9

@gmt.system_under_test(periodic)
def test_sine(value):
    return math.sin(value)
"""


def seconds(command, folder):
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def main():
    with tempfile.TemporaryDirectory() as folder:
        python = sys.argv[1] if sys.argv[1:] else f"{folder}/venv/bin/python"
        if not sys.argv[1:]:
            seconds([sys.executable, "-m", "venv", "venv"], folder)
            seconds([python, "-m", "pip", "install", "gemtest==1.0.1"], folder)

        def gemtest(checks):
            Path(folder, f"test_{checks}.py").write_text(GEMTEST.format(n=checks))
            return seconds([python, "-m", "pytest", "-q", f"test_{checks}.py"], folder)

        def simorph(checks, *more):
            command = [sys.executable, "-m", "simorph", "run", SUITE, "--cases", str(checks)]
            return seconds([*command, *more], folder)

        gemtest(2)
        theirs = 3000 / (gemtest(3001) - gemtest(1))
        print(f"gemtest: {theirs:,.0f} checks/s")
        for label, more in (("every core", ()), ("one worker", ("--workers", "1"))):
            ours = 60_000 / (simorph(60_001, *more) - simorph(1, *more))
            print(f"Simorph, {label}: {ours:,.0f} checks/s, {ours / theirs:.1f} times gemtest")


if __name__ == "__main__":
    main()
