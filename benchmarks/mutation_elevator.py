"""How many of the default dispatcher's held-out mutants the elevator relations kill.

    python benchmarks/mutation_elevator.py FOLDER

It makes three stores in FOLDER, and reads them again if they are there. `matrix` has every mutant
against every check of the first 30 sources, for `simorph study elevator --store FOLDER/matrix`.
The held-out mutants that this leaves open then meet all sources: in `suite` with every relation,
and in `paper` with the paper's nine.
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


def on_all_sources(store, mutants, *arguments):
    return held_out(store, "--quick", "--only", ",".join(mutants), *arguments) if mutants else {}


def report(title, fates):
    counts = Counter(fates)
    violating, failing = counts["relation"], counts["crash"] + counts["timeout"]
    print(
        f"{title}: {violating} killed by a relation, {counts['crash']} only by a crash, "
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
    # One that was stopped for crashing or hanging would be stopped at the same check again.
    still_open = [key for key, m in matrix.items() if m["complete"] and m["fate"] != "relation"]
    suite = matrix | on_all_sources(folder / "suite", still_open)
    changing = [key for key, mutant in suite.items() if mutant["fate"] != "equivalent"]
    print(f"{len(suite)} held-out mutants, of which {len(changing)} change behaviour")
    report("the whole suite", [suite[key]["fate"] for key in changing])
    sys.stdout.flush()

    violating = {k for k in changing if any(n.startswith(PATTERNS) for n in matrix[k]["killers"])}
    still_open = [key for key in changing if key not in violating]
    paper = on_all_sources(folder / "paper", still_open, "-k", " or ".join(PATTERNS))
    report("the paper's nine", ["relation"] * len(violating) + [m["fate"] for m in paper.values()])


if __name__ == "__main__":
    main()
