"""How many of the default dispatcher's held-out mutants the elevator relations kill.

    python benchmarks/mutation_elevator.py FOLDER

It makes two stores in FOLDER, and reads them again if they are there. `matrix` has every mutant
against every check of the first 30 sources, for `simorph study elevator --store FOLDER/matrix`.
In `suite`, the held-out mutants that this leaves open meet all 140 sources.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

PATTERNS = ("additional_call", "additional_cars", "initial_positions")
MATRIX_CASES = 30


def held_out(store, *arguments):
    command = [sys.executable, "-m", "simorph", "mutate", "elevator", "--json", "--store", store]
    command += [*arguments, *(["--last"] if store.exists() else [])]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"The analysis in {store} is not complete. Resume it, or remove the folder.")
    return {m["id"]: m for m in json.loads(done.stdout)["mutants"] if m["half"] == "held-out"}


def report(title, mutants):
    fates = [mutant["fate"] for mutant in mutants.values() if mutant["fate"] != "equivalent"]
    counts = Counter(fates)
    violating, failing = counts["relation"], counts["crash"] + counts["timeout"]
    print(
        f"{title}: {len(fates)} of {len(mutants)} held-out mutants change behaviour\n"
        f"  {violating} killed by a relation, {counts['crash']} only by a crash, "
        f"{counts['timeout']} only by a timeout, {len(fates) - violating - failing} survive\n"
        f"  in any way {(violating + failing) / len(fates):.1%}; "
        f"by a relation {violating / len(fates):.1%}, or "
        f"{violating / (len(fates) - failing):.1%} with crashes and timeouts left out"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    matrix = held_out(folder / "matrix", "--cases", str(MATRIX_CASES))
    changing = [mutant for mutant in matrix.values() if mutant["fate"] != "equivalent"]
    report(f"{MATRIX_CASES} sources", matrix)
    paper = sum(any(name.startswith(PATTERNS) for name in m["killers"]) for m in changing)
    print(f"  the paper's nine relations kill {paper}", flush=True)
    # One that was stopped for crashing or hanging would be stopped at the same check again.
    still_open = [key for key, m in matrix.items() if m["complete"] and m["fate"] != "relation"]
    later = held_out(folder / "suite", "--quick", "--only", ",".join(still_open))
    report("all sources", matrix | later)


if __name__ == "__main__":
    main()
