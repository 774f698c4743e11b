"""A change under test: the working tree's campaign, and what the base says to the same checks."""

import dataclasses
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.changes.revisions import Revision
from orchestrator.options import Placement
from orchestrator.store.reading import Store
from orchestrator.store.records import CampaignRecord, Check
from orchestrator.suites.loaded import LoadedSuite
from orchestrator.suites.source import OUR_PACKAGES, OUR_ROOT, SuiteSource, is_installed
from simulators.encoding import decode, encode
from simulators.errors import InputError, OutOfOrder

_INDIRECTION = re.compile(
    rb"\b(Command|PythonFunction|subprocess|multiprocessing|runpy|importlib|__import__|exec"
    rb"|sys\.path|os\.(system|popen|spawn\w*|exec\w*))\b"
)
# Files that no simulator reads.
_INERT_SUFFIXES = {".md", ".rst"}
_INERT_NAMES = {"README", "LICENSE", ".gitignore"}


@dataclass
class Comparison:
    revision: Revision
    campaign: CampaignRecord | None = None
    """None when the change does not touch the suite."""
    new: list[Check] = field(default_factory=list)
    doubtful: set[str] = field(default_factory=set)
    """Those of the new failures to which the base gave no verdict."""
    already: list[Check] = field(default_factory=list)
    fixed: list[Check] = field(default_factory=list)
    outputs: Mapping[str, Any] = field(
        default_factory=lambda: {"compared": 0, "changed": 0, "parts": []}
    )
    base_judged: int = 0
    base_runs: int = 0


def require_in_base(revision: Revision, source: SuiteSource) -> None:
    if source.file and not revision.has(source.file):
        name = source.file.relative_to(revision.root)
        raise InputError(
            f"The suite {name} does not exist at {revision.name}, so there is nothing to compare "
            "with. Use `simorph run` until it has been committed."
        )


def touches_suite(revision: Revision, loaded: LoadedSuite, store: Path) -> bool:
    """In doubt it does: any data or program may be read by a run without being declared."""
    known = {Path(name).resolve() for name in loaded.fingerprint.files}
    ours = [OUR_ROOT / package for package in OUR_PACKAGES]
    imports_tell_all = not _runs_code_indirectly(loaded)

    def is_inert(file: Path) -> bool:
        if file.resolve() in known or any(map(file.is_relative_to, ours)):
            return False
        if file.suffix == ".py":
            # An editable install can hide the repository's package among the installed ones.
            names = {part.removesuffix(".py") for part in file.relative_to(revision.root).parts}
            return imports_tell_all and file.exists() and not names & {*loaded.fingerprint.packages}
        return file.suffix in _INERT_SUFFIXES or file.name in _INERT_NAMES

    return not all(
        is_inert(file)
        for file in revision.changed_files()
        if not file.is_relative_to(store.resolve()) and "__pycache__" not in file.parts
    )


def _runs_code_indirectly(loaded: LoadedSuite) -> bool:
    sources = (Path(name) for name in loaded.fingerprint.files if name.endswith(".py"))
    return any(_INDIRECTION.search(file.read_bytes()) for file in sources)


def compare_with_base(
    store: Store,
    campaign: CampaignRecord,
    loaded: LoadedSuite,
    revision: Revision,
    placement: Placement,
    tolerances: Mapping[str, Any],
    seconds: float | None,
) -> Comparison:
    with tempfile.TemporaryDirectory(prefix="simorph-base-") as folder:
        tree = revision.check_out(Path(folder).resolve(), map(Path, loaded.fingerprint.files))
        request = {
            "source": _source_in(tree, revision.root, loaded.source).to_stored(),
            "working_tree": str(revision.root),
            "store": str(store.folder.resolve()),
            "campaign": campaign.id,
            "placement": vars(placement),
            "tolerances": tolerances,
            "seconds": seconds,
        }
        base = _ask_base(request, tree, revision)
    comparison = Comparison(revision, campaign, outputs=base["outputs"])
    comparison.base_judged, comparison.base_runs = base["judged"], base["runs"]
    troubles, cleared = dict(base["troubles"]), set(base["cleared"])
    for check in store.troubles(campaign.id, sys.maxsize, ("fail", "flaky")):
        outcome, kind = troubles.pop(check.id, (None, None))
        # A check that broke a bound before and crashes now has got worse.
        if outcome in ("fail", "flaky") and kind == check.result.kind:
            comparison.already.append(check)
            continue
        comparison.new.append(check)
        if outcome in (None, "broken") and check.id not in cleared:
            comparison.doubtful.add(check.id)
    failed_before = {id for id, (outcome, _) in troubles.items() if outcome != "broken"}
    if failed_before:
        passed = (c for c in store.checks(campaign.id) if c.result.outcome == "pass")
        comparison.fixed = [check for check in passed if check.id in failed_before]
    return comparison


def _moved(path: str, root: Path, tree: Path) -> str:
    inside = os.path.isabs(path) and Path(path).is_relative_to(root)
    return str(tree / Path(path).relative_to(root)) if inside else path


def _source_in(tree: Path, root: Path, source: SuiteSource) -> SuiteSource:
    def setting(value: str) -> str:
        # A relative path that leaves the repository must still lead to the same file.
        place = os.path.abspath(os.path.join(source.folder, value))
        outside = os.path.exists(place) and not Path(place).is_relative_to(root)
        return place if outside and os.sep in value else _moved(value, root, tree)

    paths = [*source.paths, *_package_roots(root)]
    folder = _moved(source.folder, root, tree)
    os.makedirs(folder, exist_ok=True)
    return dataclasses.replace(
        source,
        target=_moved(source.target, root, tree),
        settings={key: setting(value) for key, value in source.settings.items()},
        folder=folder,
        paths=tuple(dict.fromkeys(_moved(path, root, tree) for path in paths)),
    )


def _package_roots(root: Path) -> list[str]:
    """Where the repository's packages were imported from, which an editable install may hide."""
    roots = []
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "/")
        if "." not in name and file.is_relative_to(root) and not is_installed(file):
            roots.append(str(file.parents[file.name == "__init__.py"]))
    return roots


def _ask_base(request: Mapping[str, Any], tree: Path, revision: Revision) -> Any:
    # In Simorph's own repository, the base's built-in suites come with the base's engine.
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    entries = [str(OUR_ROOT)] * (not is_installed(OUR_ROOT)) + list(filter(None, entries))
    path = [_moved(os.path.abspath(entry), revision.root, tree) for entry in entries]
    base = subprocess.Popen(
        [sys.executable, "-P", "-m", "orchestrator.changes.base_side"],
        cwd=request["source"]["folder"],
        env=os.environ | ({"PYTHONPATH": os.pathsep.join(path)} if path else {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    try:
        output, _ = base.communicate(encode(request))
    finally:
        base.terminate()
        base.wait()
    if base.returncode or not output:
        raise OutOfOrder(f"The test of {revision.name} ended with status {base.returncode}.")
    reply = decode(output)
    if "error" in reply:
        cause = reply["error"].replace(f"{tree}{os.sep}", "")
        error = OutOfOrder if reply["infrastructure"] else InputError
        raise error(f"The suite cannot be run at {revision.name}: {cause}")
    return reply
