"""Model-based tests: from a model and a signal file to cases for a target, in full or reduced."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from relations.model_decisions import guard_decisions
from selection.reduction.formula import Level
from selection.reduction.reducer import Candidate, Reduction, reduce_candidates
from simulators.documents import FilePath
from simulators.errors import InputError
from simulators.models.cutting import cut_scenarios
from simulators.models.machine import ModelSet
from simulators.models.offline import read_walk
from simulators.models.reading import read_models
from simulators.models.scenarios import Scenario
from simulators.models.signals import Signal, read_signals
from simulators.models.values import to_text
from simulators.models.walking import walk


@dataclass(frozen=True)
class ModelTests:
    """Every test of one walk, duplicates included."""

    models: ModelSet
    signals: Mapping[str, Signal]
    scenarios: tuple[Scenario, ...]

    def cases(self, scenarios: Iterable[Scenario] | None = None) -> list[dict[str, Any]]:
        chosen = self.scenarios if scenarios is None else scenarios
        return [scenario.as_case(self.signals) for scenario in chosen]


@dataclass(frozen=True)
class ReducedTests:
    full: ModelTests
    level: Level
    reduction: Reduction

    @property
    def scenarios(self) -> list[Scenario]:
        return [self.full.scenarios[test - 1] for test in self.reduction.kept]

    @property
    def cases(self) -> list[dict[str, Any]]:
        return self.full.cases(self.scenarios)


def generate_tests(
    model_paths: FilePath | Iterable[FilePath],
    signals_path: FilePath,
    *,
    generator: str | None = None,
    seed: int | None = None,
    walk_path: FilePath | None = None,
    start: str | None = None,
) -> ModelTests:
    """Walks the models, or follows the saved walk at `walk_path`."""
    models, signals = read_models(model_paths, start), read_signals(signals_path)
    steps = walk(models, generator, seed) if walk_path is None else read_walk(models, walk_path)
    scenarios = cut_scenarios(models, steps, signals)
    if not scenarios:
        outputs = ", ".join([name for name, signal in signals.items() if not signal.is_input][:5])
        raise InputError(f"{signals_path}: the walk sets no output ({outputs}), so it has no test")
    return ModelTests(models, signals, tuple(scenarios))


def reduce_tests(tests: ModelTests, level: Level = "highest") -> ReducedTests:
    guards = guard_decisions(tests.models, tests.signals)
    candidates = [
        Candidate(
            id=scenario.id,
            content=_content(scenario),
            evaluations={
                number: guard.evaluate(scenario.met[guard.vertex])
                for number, guard in enumerate(guards)
                if guard.vertex in scenario.met
            },
            duties=_duties(scenario, tests.signals),
        )
        for scenario in tests.scenarios
    ]
    decisions = [guard.decision for guard in guards]
    return ReducedTests(tests, level, reduce_candidates(decisions, candidates, level))


def _content(scenario: Scenario) -> Hashable:
    steps = tuple((*step.inputs.items(), step.time_limit) for step in (*scenario.lead_in, scenario))
    return steps, tuple(scenario.expected.items())


def _duties(scenario: Scenario, signals: Mapping[str, Signal]) -> frozenset[str]:
    """No requirement, and no value of a discrete output, may go untested."""
    outputs = (
        f"output {name}" if signals[name].data_type == "float" else f"{name} = {_shown(level)}"
        for name, level in scenario.expected.items()
    )
    return frozenset((*outputs, *(f"requirement {name}" for name in scenario.requirements)))


def _shown(level: float) -> str:
    return to_text(level) if isinstance(level, bool) else str(level)
