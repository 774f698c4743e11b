"""A campaign for some of a suite's relations, and what pytest is to say of each."""

import contextlib
import dataclasses
import io
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from orchestrator.campaign.course import run_campaign
from orchestrator.options import Options, Placement
from orchestrator.quantities import counted, parse_budget, parse_duration
from orchestrator.reports.terminal import counts_text, make_console, print_check
from orchestrator.reports.text import printable
from orchestrator.store.reading import Store
from orchestrator.store.records import CampaignRecord, Check, Tally
from orchestrator.store.sqlite import DEFAULT_STORE
from orchestrator.suites.loaded import load
from orchestrator.suites.source import parse_source
from pytest_simorph import OPTIONS
from simulators.errors import InputError, OutOfOrder

SHOWN_CHECKS = 3
_WHOLE_NUMBERS = ("cases", "seed", "workers", "repeats", "search")


class Finding(NamedTuple):
    outcome: str
    """pass, fail, broken or skipped."""
    text: str
    facts: Mapping[str, int]


def judge_relations(
    config: pytest.Config, spec: str, names: Collection[str], share: float
) -> dict[str, Finding]:
    """`share` is the part of a wall-clock budget that these relations get."""
    try:
        options, placement, folder = _choices(config, share)
    except InputError as error:
        pytest.exit(f"simorph: {error}", pytest.ExitCode.USAGE_ERROR)
    try:
        with _as_invoked(config):
            # Afresh and by path, as workers and `replay` load it, so all see the same classes.
            loaded = load(parse_source(spec))
            tests = [n for n, test in enumerate(loaded.suite.tests) if test.name in names]
            if len({loaded.suite.tests[number].name for number in tests}) < len(names):
                raise InputError(f"{spec} has other relations when it is loaded outside pytest.")
            with Store(folder, create=True) as store:
                campaign = run_campaign(store, loaded, options, placement, tests=tests).campaign
                if campaign.status != "finished":
                    raise KeyboardInterrupt
                return {t.name: _finding(store, campaign, t) for t in store.tallies(campaign)}
    except (InputError, OutOfOrder) as error:
        return dict.fromkeys(names, Finding("broken", printable(str(error)), {}))


def _choices(config: pytest.Config, share: float) -> tuple[Options, Placement, Path]:
    given: dict[str, Any] = {}
    for name in OPTIONS:
        if text := config.getoption(f"simorph_{name}") or config.getini(f"simorph_{name}"):
            if name in _WHOLE_NUMBERS and not text.isdecimal():
                raise InputError(f"--simorph-{name} must be a whole number, not {text!r}.")
            given[name] = int(text) if name in _WHOLE_NUMBERS else text
    if "timeout" in given:
        given["timeout"] = parse_duration(given["timeout"], "--simorph-timeout")
    if (history := given.get("history", "true")).lower() not in ("true", "false"):
        raise InputError(f"--simorph-history must be true or false, not {history!r}.")
    given["history"] = history.lower() == "true"
    # pytest-xdist has a process on each core already.
    workers = given.pop("workers", 1 if hasattr(config, "workerinput") else None)
    placement = Placement(workers, given.pop("ray", os.environ.get("RAY_ADDRESS") or None))
    folder = Path(given.pop("store", DEFAULT_STORE))
    options = Options(**given)
    if share < 1 and options.budget and (seconds := parse_budget(options.budget).seconds):
        options = dataclasses.replace(options, budget=f"{seconds * share:f}s")
    return options, placement, folder


@contextlib.contextmanager
def _as_invoked(config: pytest.Config) -> Iterator[None]:
    """In the folder where pytest was started, and leaving other tests their import path."""
    path = list(sys.path)
    try:
        with contextlib.chdir(config.invocation_params.dir):
            yield
    finally:
        sys.path[:] = path


def _finding(store: Store, campaign: CampaignRecord, tally: Tally) -> Finding:
    counts = tally.counts
    facts = {"campaign": campaign.id, **{name: count for name, count in counts.items() if count}}
    summary = f"{counted(sum(counts.values()), 'check')}: {counts_text(counts).plain}"
    if counts["fail"] or counts["flaky"]:
        shown = _checks(store, campaign, tally.name, ("fail", "flaky"))
        return Finding("fail", _explained(store, summary, shown), facts)
    if counts["broken"]:
        shown = _checks(store, campaign, tally.name, ("broken",))
        return Finding("broken", _explained(store, summary, shown), facts)
    if counts["pass"]:
        return Finding("pass", summary, facts)
    # A budget that was too short for any check at all must not look like a success.
    outcome = "broken" if campaign.counts["skipped"] == sum(campaign.counts.values()) else "skipped"
    return Finding(outcome, f"nothing was judged in {summary}", facts)


def _checks(
    store: Store, campaign: CampaignRecord, name: str, outcomes: tuple[str, ...]
) -> list[Check]:
    # Tests take turns in this list, so each has its first few in it.
    limit = SHOWN_CHECKS * len(store.tests(campaign.id))
    checks = (c for outcome in outcomes for c in store.troubles(campaign.id, limit, [outcome]))
    return [check for check in checks if check.test.name == name][:SHOWN_CHECKS]


def _explained(store: Store, summary: str, checks: list[Check]) -> str:
    text = io.StringIO()
    console = make_console(text)
    for check in checks:
        console.print()
        print_check(console, check, store.runs_of(check), store.folder)
    return f"{summary}\n{text.getvalue()}"
