"""How many of the default dispatcher's held-out mutants the elevator relations kill.

    python benchmarks/mutation_elevator.py FOLDER

It makes two stores in FOLDER, and reads them again if they are there. `paper` is the whole kill
matrix of the paper's nine relations, which `simorph study elevator --store FOLDER/paper` takes.
`suite` is a quick analysis of the held-out half by the whole suite.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

ANALYSES = {
    "paper": ["-k", "additional_call or additional_cars or initial_positions"],
    "suite": ["--half", "held-out", "--quick"],
}


def held_out_fates(store, arguments):
    command = [sys.executable, "-m", "simorph", "mutate", "elevator", "--json", "--store", store]
    command += [*arguments, *(["--last"] if store.exists() else [])]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"The analysis in {store} is not complete. Resume it, or remove the folder.")
    mutants = json.loads(done.stdout)["mutants"]
    return {mutant["id"]: mutant["fate"] for mutant in mutants if mutant["half"] == "held-out"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    fates = {name: held_out_fates(folder / name, flags) for name, flags in ANALYSES.items()}
    # One denominator for both: a mutant changes behaviour if either analysis saw it do so.
    changing = {
        mutant for each in fates.values() for mutant, fate in each.items() if fate != "equivalent"
    }
    print(f"{len(fates['suite'])} held-out mutants, of which {len(changing)} change behaviour")
    for name, each in fates.items():
        counts = Counter(each[mutant] for mutant in changing)
        violating, failing = counts["relation"], counts["crash"] + counts["timeout"]
        print(
            f"{name}: {violating} killed by a relation, {counts['crash']} only by a crash, "
            f"{counts['timeout']} only by a timeout, {len(changing) - violating - failing} survive\n"
            f"  in any way {(violating + failing) / len(changing):.1%}; "
            f"by a relation {violating / len(changing):.1%}, or "
            f"{violating / (len(changing) - failing):.1%} with crashes and timeouts left out"
        )


if __name__ == "__main__":
    main()
