"""What selection knows of a case before it runs, as in Ayerdi et al. (2022)."""

from simulators.elevator.simulation import Case

# The paper's allowance for delivering everyone after the last call.
_CLEARING_SECONDS = 60.0
_THIRDS = ("lower", "middle", "upper")


def cost(case: Case) -> float:
    """Scenario time in seconds."""
    times: list[float] = [row["time"] for row in case["passengers"]]
    return max(times) - min(times) + _CLEARING_SECONDS


def features(case: Case) -> dict[str, float]:
    """Counts, and the share of passengers going up or down from each third of the building."""
    rows, floors = case["passengers"], len(case["building"]["levels"])
    counts = {f"{way}_from_{third}": 0 for way in ("up", "down") for third in _THIRDS}
    names = list(counts)
    distance = 0
    for row in rows:
        rise = row["destination"] - row["origin"]
        distance += abs(rise)
        counts[names[3 * (rise < 0) + 3 * (row["origin"] - 1) // floors]] += 1
    return {
        "passengers": len(rows),
        "distance": distance,
        "cars": len(case["building"]["cars"]),
        "floors": floors,
        **{name: count / len(rows) for name, count in counts.items()},
    }
