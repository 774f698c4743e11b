"""`model check`: finds what would stop a walk, or make it misleading."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from simulators.errors import InputError
from simulators.models.generators import is_start_edge
from simulators.models.machine import ModelSet
from simulators.models.strategies import overweight_vertices
from simulators.models.walking import island_start, walk

_FULL_COVERAGE = "a_star(edge_coverage(100) and vertex_coverage(100))"


@dataclass(frozen=True)
class Findings:
    problems: tuple[str, ...]
    notes: tuple[str, ...]


def check_models(models: ModelSet, generator: str | None = None) -> Findings:
    """Models that cannot be covered in full get a note, if their own generator asks for less."""
    problems = [str(models.error(*problem)) for problem in overweight_vertices(models)]
    notes = list(_notes(models))
    if refusal := _refusal(models, generator):
        problems.append(refusal)
    elif refusal := _refusal(models, _FULL_COVERAGE):
        notes.append(refusal)
    return Findings(tuple(dict.fromkeys(problems)), tuple(notes))


def _refusal(models: ModelSet, generator: str | None) -> str | None:
    try:
        for _ in walk(models, generator):
            pass  # Actions that no guard depends on run only here.
    except InputError as error:
        return str(error)
    return None


def _notes(models: ModelSet) -> Iterator[str]:
    shared = Counter(s for m in models.models for s in {e.shared_state for e in m.elements} if s)
    for i, element in enumerate(models.elements):
        if shared[element.shared_state] == 1:
            yield f"no other model has the shared state {element.shared_state} of {element}"
        if i in models.guards and models.guards[i].tree.writes:
            yield f"the guard [{element.guard}] of {models.describe(i)} assigns; was == meant?"
        if not models.successors[i]:
            yield f"{models.describe(i)} is a dead end"
    for island in models.islands():
        starts = [i for i in map(models.start_of, island) if i is not None]
        for i in starts[1:]:
            if is_start_edge(models.elements[i]):
                first = models.describe(island_start(models, island))
                yield f"{models.describe(i)} is not walked, since the walk starts at {first}"
