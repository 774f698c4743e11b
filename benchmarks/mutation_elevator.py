"""How many of the default dispatcher's held-out mutants the elevator relations kill.

simorph mutate elevator --store STORE
python benchmarks/mutation_elevator.py STORE
"""

import json
import subprocess
import sys
from collections import Counter

PATTERNS = ("additional_call", "additional_cars", "initial_positions")


def main(store):
    command = [sys.executable, "-m", "simorph", "mutate", "elevator", "--last", "--json"]
    done = subprocess.run([*command, "--store", store], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"{store} has no complete analysis.")
    held_out = [m for m in json.loads(done.stdout)["mutants"] if m["half"] == "held-out"]
    changing = [mutant for mutant in held_out if mutant["fate"] != "equivalent"]
    counts = Counter(mutant["fate"] for mutant in changing)
    violating, failing = counts["relation"], counts["crash"] + counts["timeout"]
    paper = sum(any(name.startswith(PATTERNS) for name in m["killers"]) for m in changing)
    print(
        f"{len(changing)} of {len(held_out)} held-out mutants change behaviour\n"
        f"{violating} killed by a relation, {counts['crash']} only by a crash, "
        f"{counts['timeout']} only by a timeout, {counts['survived']} survive\n"
        f"in any way {(violating + failing) / len(changing):.1%}; "
        f"by a relation {violating / len(changing):.1%}, or "
        f"{violating / (len(changing) - failing):.1%} with crashes and timeouts left out\n"
        f"the paper's nine relations kill {paper}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
