"""Count false alarms on the default dispatcher, through `simorph run` on one worker.

Usage: python benchmarks/elevator_false_alarms.py [CHECKS] [FIRST_SEED]

Only judged checks count towards the total. The seeds start at 500,000, far from those that
calibrated the bounds. A million checks take about an hour.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

DATA = Path(__file__).parent.parent.parent / "shared" / "data" / "elevator"
CAMPAIGNS = [("random buildings", 1000, [])] * 2
if DATA.is_dir():
    CAMPAIGNS += [
        ("office project", 200, ["--set", f"building={DATA / 'office.elvx'}"]),
        ("day profile", 20, ["--set", f"traffic={DATA / 'ten-floors-day-profile.csv'}"]),
    ]


def campaign(cases: int, seed: int, settings: list[str]) -> dict:
    command = [sys.executable, "-c", "from orchestrator.cli.app import main; main()", "run"]
    options = ["--cases", str(cases), "--seed", str(seed), "--workers", "1", "--json"]
    with tempfile.TemporaryDirectory() as store:
        done = subprocess.run(
            [*command, "elevator", *options, *settings, "--store", store],
            capture_output=True,
            text=True,
        )
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def main() -> None:
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    first_seed = int(sys.argv[2]) if len(sys.argv) > 2 else 500_000
    total: Counter[str] = Counter()
    for seed, (label, cases, settings) in enumerate(cycle(CAMPAIGNS), first_seed):
        result = campaign(cases, seed, settings)
        total.update(result["counts"])
        print(f"seed {seed}, {label}: {result['counts']}", flush=True)
        for failure in result["failures"]:
            print(json.dumps(failure), flush=True)
        alarms = total["fail"] + total["flaky"]
        if total["pass"] + alarms >= wanted or result["counts"]["broken"]:
            break
    print(f"{alarms} false alarms in {total['pass'] + alarms:,} judged checks: {dict(total)}")
    sys.exit(1 if alarms or total["broken"] else 0)


if __name__ == "__main__":
    main()
