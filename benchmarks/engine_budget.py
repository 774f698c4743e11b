"""How well a wall-clock budget is kept and used, on an elevator suite far too large for it.

python benchmarks/engine_budget.py [FLAGS OF simorph run]
"""

import json
import subprocess
import sys
import tempfile
import time

BUDGET = 30

with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "simorph", "run", "elevator", "--cases", "20000", "--json"]
    began = time.perf_counter()
    done = subprocess.run(
        [*command, "--budget", f"{BUDGET}s", *sys.argv[1:]], cwd=folder, stdout=subprocess.PIPE
    )
    seconds = time.perf_counter() - began
summary = json.loads(done.stdout)
counts = summary["counts"]
print(f"judged {sum(counts.values()) - counts['skipped']:,} of {sum(counts.values()):,} checks")
print(f"the whole command took {seconds / BUDGET:.1%} of the budget")
print(f"workers spent {summary['busy_seconds'] / summary['workers'] / BUDGET:.1%} of it on checks")
