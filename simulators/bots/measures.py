"""The statistics by which a generated graph or a snapshot is compared with a real graph."""

from dataclasses import dataclass

import numpy as np

from simulators.bots.graph import UNKNOWN, Graph, Integers

# Gives the clustering to within about 0.003, whatever the graph's size.
_SAMPLED_WEDGES = 100_000


@dataclass(frozen=True)
class Measures:
    users: int
    edges: int
    mean_degree: float
    degree_variation: float
    """The standard deviation of the degrees, over their mean."""
    max_degree: int
    clustering: float
    """The chance that two friends of a user are friends, over users with at least two."""
    assortativity: dict[str, float]
    """Newman's coefficient per attribute: 0 by chance, 1 if friends are always alike."""


def measure(graph: Graph) -> Measures:
    degrees, owners = graph.degrees(), graph.owners()
    return Measures(
        graph.users,
        graph.edges,
        float(degrees.mean()),
        float(degrees.std() / degrees.mean()),
        int(degrees.max()),
        _clustering(graph, owners),
        {
            attribute.name: _assortativity(codes[owners], codes[graph.friends])
            for attribute, codes in zip(graph.attributes, graph.codes.T, strict=True)
        },
    )


def sample_wedges(
    offsets: Integers, friends: Integers, count: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Pairs of users with a friend in common, that friend being drawn evenly."""
    degrees = np.diff(offsets)
    centres = np.flatnonzero(degrees > 1)
    if not len(centres):
        return friends[:0], friends[:0]
    centres = rng.choice(centres, count)
    first = rng.integers(degrees[centres])
    second = (first + rng.integers(1, degrees[centres])) % degrees[centres]
    return friends[offsets[centres] + first], friends[offsets[centres] + second]


def compare(columns: dict[str, Measures]) -> str:
    """A text table with a column per graph, and the change from the first to the last."""
    rows: dict[str, list[float | None]] = {}
    for field in ("users", "edges", "mean_degree", "degree_variation", "max_degree", "clustering"):
        rows[field.replace("_", " ")] = [getattr(found, field) for found in columns.values()]
    for name in next(iter(columns.values())).assortativity:
        rows[f"assortativity of {name}"] = [m.assortativity.get(name) for m in columns.values()]
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{title:>12}" for title in [*columns, "change"])]
    for name, values in rows.items():
        first, last = values[0], values[-1]
        change = f"{last / first - 1:+.0%}" if first and last is not None else ""
        cells = [*map(_cell, values), change]
        lines.append(f"{name:{width}}" + "".join(f"{cell:>12}" for cell in cells))
    return "\n".join(lines)


def _cell(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def _clustering(graph: Graph, owners: Integers) -> float:
    rng = np.random.default_rng(0)
    left, right = sample_wedges(graph.offsets, graph.friends, _SAMPLED_WEDGES, rng)
    if not len(left):
        return 0.0
    edges = owners.astype(np.int64) * graph.users + graph.friends
    wanted = np.sort(left.astype(np.int64) * graph.users + right)
    return float((edges.take(np.searchsorted(edges, wanted), mode="clip") == wanted).mean())


def _assortativity(left: Integers, right: Integers) -> float:
    known = (left != UNKNOWN) & (right != UNKNOWN)
    if not known.any():
        return 0.0
    left, right = left[known], right[known]
    by_chance = float(((np.bincount(left) / len(left)) ** 2).sum())
    return (float((left == right).mean()) - by_chance) / (1 - by_chance) if by_chance < 1 else 0.0
