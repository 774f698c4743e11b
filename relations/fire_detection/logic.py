"""The fire detection's programs, as function block diagrams. Times are in milliseconds."""

from simulators.sil.diagram import Diagram, block

DETECTOR = Diagram(
    "detector",
    inputs=(
        "is_first",
        "fault",
        "partner_alive",
        "partner_healthy",
        "smoke_a",
        "smoke_b",
        "heat",
        "temperature",
    ),
    blocks=(
        block("healthy", "MOVE", "!fault"),
        block("partner_ok", "AND", "partner_alive", "partner_healthy"),
        block("takeover", "TON", "!partner_ok", 60),
        block("entitled", "OR", "is_first", "takeover"),
        block("master", "AND", "healthy", "entitled"),
        block("both_smoke", "AND", "smoke_a", "smoke_b"),
        block("internal", "OR", "both_smoke", "heat"),
        block("one_smoke", "XOR", "smoke_a", "smoke_b"),
        block("smoke", "AND", "one_smoke", "!heat"),
        block("hot", "GE", "temperature", 140),
        block("external", "TON", "hot", 40),
    ),
)
"""Runs on both fire detection control units, which differ only in the strap `is_first`."""

IO_UNIT = Diagram(
    "io",
    inputs=("alive_1", "claims_1", "alive_2", "claims_2"),
    blocks=(
        block("master_1", "AND", "alive_1", "claims_1"),
        block("master_2", "AND", "alive_2", "claims_2"),
    ),
)
"""A unit that falls silent leaves its last frame behind, so its claim to be master expires."""

CENTRAL = Diagram(
    "central",
    inputs=(
        "master_1",
        "internal_1",
        "external_1",
        "smoke_1",
        "master_2",
        "internal_2",
        "external_2",
        "smoke_2",
        "standstill",
        "muted",
    ),
    blocks=(
        block("internal_from_1", "AND", "master_1", "internal_1"),
        block("internal_from_2", "AND", "master_2", "internal_2"),
        block("internal", "OR", "internal_from_1", "internal_from_2"),
        block("external_from_1", "AND", "master_1", "external_1"),
        block("external_from_2", "AND", "master_2", "external_2"),
        block("external", "OR", "external_from_1", "external_from_2"),
        block("smoke_from_1", "AND", "master_1", "smoke_1"),
        block("smoke_from_2", "AND", "master_2", "smoke_2"),
        block("smoke", "OR", "smoke_from_1", "smoke_from_2"),
        block("any_master", "OR", "master_1", "master_2"),
        # The four timers bridge the moment of a failover in which no unit is master.
        block("internal_fire", "TOF", "internal", 180),
        block("external_fire", "TOF", "external", 180),
        block("smoke_warning", "TOF", "smoke", 180),
        block("detection_lost", "TON", "!any_master", 180),
        block("any_fire", "OR", "internal_fire", "external_fire"),
        block("buzzer", "AND", "any_fire", "!muted"),
        block("extinguisher", "AND", "external_fire", "standstill"),
    ),
)

DIAGRAMS = (DETECTOR, IO_UNIT, CENTRAL)
