"""Guided generation in a campaign. A try is no check: only a violation that it finds is stored,
as one more case, so a search that finds nothing leaves the counts and the digest as they were."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from orchestrator.campaign.work import Work
from orchestrator.options import Options
from orchestrator.planning.groups import Group, group_id
from orchestrator.quantities import parse_budget
from orchestrator.search.climbing import LEADS, PATIENCE, Climb, Lead, Try
from orchestrator.search.varying import Varier
from orchestrator.store.records import Reason, evidence_of
from orchestrator.workers.messages import Keep, Report, Task
from relations.difference import brief
from relations.suite import Suite
from simulators.encoding import decode, decode_plain
from simulators.errors import InputError
from simulators.keys import content_key, stream

SAMPLED_CASES = 300
"""These say what values each field can have."""
ROUND_TRIES, ROUND_TRIES_PER_WORKER, ROUNDS = 8, 4, 200
_MODES = ("offline", "synthetic")


def require_searchable(suite: Suite, options: Options) -> None:
    if options.search and suite.valid is None:
        raise InputError(
            f"--search needs to know which cases make sense: give suite {suite.name!r} "
            "a valid(case)."
        )
    if options.search and options.mode not in _MODES:
        raise InputError(
            f"--search makes new cases, so it needs the offline or synthetic mode, "
            f"not {options.mode}."
        )


def search(work: Work) -> None:
    options, valid = work.options, work.suite.valid
    clocked = options.budget and parse_budget(options.budget).seconds
    tries = options.search if options.search is not None else math.inf if clocked else 0
    if not (tries and valid and options.mode in _MODES) or work.notes.get("search", {}).get("done"):
        return
    work.phase = "searching"
    work.books.writer.commit()
    _Search(work, valid, tries).run()


class _Search:
    def __init__(self, work: Work, valid: Any, tries: float) -> None:
        self._work = work
        self._tries = tries
        self._notes = work.notes["search"] = {"tries": 0, "found": 0, "crashes": 0, "done": False}
        sample = range(work.options.saved, min(work.cases, work.options.saved + SAMPLED_CASES))
        varier = Varier(decode(work.books.group(position).case) for position in sample)
        patience = PATIENCE if tries == math.inf else math.inf
        rng = stream("search", work.options.seed)
        self._climb = Climb(*self._leads(), varier, valid, rng, patience)
        self._notes["relations"] = len(self._climb.relations)
        writer = work.books.writer
        found = range(work.cases, work.ledger.cases)
        self._found = {writer.store.group(writer.campaign, at).id: at for at in found}

    def run(self) -> None:
        """In rounds that are settled in order, so that a count of tries has one result."""
        while (left := self._tries - self._notes["tries"]) > 0:
            size = ROUND_TRIES_PER_WORKER * self._work.supervisor.ready_workers
            if self._tries < math.inf:
                size = int(self._tries) // ROUNDS
            proposals = iter(self._climb.propose, None)
            tries = list(itertools.islice(proposals, int(min(left, max(size, ROUND_TRIES)))))
            if not tries:
                break
            violated = set()
            for tried, report in zip(tries, self._judge(tries), strict=True):
                if tried.name not in violated and self._settle(tried, report):
                    violated.add(tried.name)
            self._notes["tries"] += len(tries)
        # More samples would raise more false alarms than the campaign is allowed.
        exact = [test for test in self._work.tests if test not in self._work.sampling]
        self._work.judge((position, exact) for position in self._found.values())
        self._notes["done"] = True

    def _leads(self) -> tuple[dict[str, list[Lead]], dict[str, float]]:
        work, writer = self._work, self._work.books.writer
        tallies = writer.store.count_tallies(writer.campaign, work.ledger.cases)
        troubled = {t.name for t in tallies if t.counts["fail"] or t.counts["flaky"]}
        leads: dict[str, list[Lead]] = defaultdict(list)
        usual: dict[str, float] = {}
        for position, test, margin, is_median in writer.store.least_margins(writer.campaign, LEADS):
            name = work.suite.tests[test].name
            if test not in work.sampling and name not in troubled:
                group = work.books.group(position)
                leads[name].append(Lead(group.case, group.seed, test, margin))
                if is_median:
                    usual[name] = max(margin, usual.get(name, 0.0))
        return leads, usual

    def _judge(self, tries: Sequence[Try]) -> list[Report]:
        reports: dict[int, Report] = {}
        blank = Task(0, b"", 0, (), significance=self._work.significance, keep=Keep.FAILURES)
        tasks = [
            blank._replace(group=-1 - index, case=each.case, seed=each.seed, items=(each.test,))
            for index, each in enumerate(tries)
        ]

        def receive(task: Task, report: Report) -> None:
            reports[task.group] = report

        self._work.supervisor.run(tasks, receive, items=len(tasks))
        return [reports[task.group] for task in tasks]

    def _settle(self, tried: Try, report: Report) -> bool:
        """True if it is a violation."""
        result = report.answers[tried.test]
        if result.outcome == "pass" and result.margin is not None:
            self._climb.passed(tried, result.margin)
        elif result.outcome == "fail" and result.kind == "violation":
            self._climb.drop(tried.name)
            # A relation that only samples after reading an output was not seen to in planning.
            if len({run.request.seed for run in report.runs}) <= 2:
                self._keep(tried, report)
                return True
        elif result.outcome == "fail":
            # The validity rule may be at fault as well as the system, so this is no verdict.
            self._notes["crashes"] += 1
            self._notes.setdefault(
                "first_crash",
                {"message": evidence_of(result).message, "case": brief(decode_plain(tried.case))},
            )
        return False

    def _keep(self, tried: Try, report: Report) -> None:
        work = self._work
        identity = group_id(work.suite.name, content_key(tried.case), tried.seed)
        if identity not in self._found:
            if any(work.ledger.group_id(position) == identity for position in range(work.cases)):
                return  # A planned case whose check the budget left out.
            self._found[identity] = work.ledger.cases
            work.books.add_found(Group(work.ledger.cases, identity, tried.seed, tried.case))
        position = self._found[identity]
        work.books.record(Task(position, tried.case, tried.seed, (tried.test,)), report)
        work.books.writer.add_reasons(position, [tried.test], Reason("found"))
        work.goal += len(work.tests)
        self._notes["found"] += 1
