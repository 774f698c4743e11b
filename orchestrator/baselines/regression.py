"""The relations that record a baseline and test against one."""

import copy
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orchestrator.baselines.files import read_baseline
from relations.comparators import close, inapplicable
from relations.difference import ABSENT, Difference, brief, differences
from relations.lab import Lab
from relations.suite import Suite
from relations.verdict import Verdict
from simulators.encoding import decode, decode_plain, encode
from simulators.keys import content_key

LISTED_DIFFERENCES = 10


def changes_between(
    now: Any, before: Any, rel: float, abs: float, ignore: Sequence[str]
) -> Iterator[Difference]:
    """Where two versions' plain outputs differ. A NaN that stayed NaN is the same.
    `ignore` has paths, each with all below it; `*` stands for any text."""
    patterns = "|".join(re.escape(path).replace(r"\*", ".*") for path in ignore)
    ignored = re.compile(rf"(?:{patterns})(?:$|[.\[])" if ignore else "(?!)")

    def same(x: Any, y: Any) -> bool:
        return bool(x == y or (x != x and y != y) or close(x, y, rel, abs))

    return (found for found in differences(now, before, same) if not ignored.match(found.path))


def compare_outputs(
    now: Any, before: Any, rel: float = 0.0, abs: float = 0.0, ignore: Sequence[str] = ()
) -> Verdict:
    changed = changes_between(now, before, rel, abs, ignore)
    listed = list(itertools.islice(changed, LISTED_DIFFERENCES))
    if not listed:
        return Verdict("pass")
    places = {d.path or "output": f"{brief(d.right)} → {brief(d.left)}" for d in listed}
    path, new, old = listed[0]
    more = len(listed) - 1 + sum(1 for _ in changed)
    message = f"{path or 'the output'} was {brief(old)} and is {brief(new)}"
    first = Verdict("fail") if ABSENT is new or ABSENT is old else close(new, old, rel, abs)
    return dataclasses.replace(
        first, message=f"{message}; {more} more differ" if more else message, details=places
    )


def with_source_runs(suite: Suite) -> Suite:
    """The suite with one more relation, which makes sure that every source case is run."""
    suite = copy.copy(suite)
    suite.tests = list(suite.tests)

    @suite.relation(name="baseline_run")
    def baseline_run(lab: Lab, case: Any) -> bool:
        lab.run(case)
        return True

    return suite


def with_regression(
    suite: Suite, file: str, rel: float, abs: float, ignore: Sequence[str]
) -> Suite:
    """The suite on the baseline's cases, with regression as its only relation."""
    baseline = read_baseline(Path(file), suite.name)
    recorded = {(content_key(case), seed): output for case, seed, output in baseline.runs}
    suite = copy.copy(suite)
    # The campaign adds the saved cases itself, with their own seeds.
    suite.cases = [decode(case) for case, _, _ in baseline.runs[baseline.saved :]]
    suite.count, suite.files, suite.tests = len(suite.cases), [*suite.files, Path(file)], []

    @suite.relation
    def regression(lab: Lab, case: Any) -> Verdict:
        before = recorded.get((content_key(encode(case)), lab.seed))
        if before is None:
            return inapplicable("the baseline has no run of this case with this seed")
        now = decode_plain(encode(lab.run(case).output))
        return compare_outputs(now, decode_plain(before), rel, abs, ignore)

    return suite
