"""What `diff` needs of git. Nothing here writes to the user's checkout, index or refs."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from simulators.errors import InputError


@dataclass(frozen=True)
class Revision:
    root: Path
    name: str
    commit: str

    def has(self, file: Path) -> bool:
        place = f"{self.commit}:{file.relative_to(self.root).as_posix()}"
        return _git(self.root, "cat-file", "-e", place, check=False) is not None

    def changed_files(self) -> set[Path]:
        """What differs in the working tree, with new files that git does not ignore."""
        # Plumbing, because `git diff` refreshes the index. It lists files that were only touched.
        listed = _paths(self.root, "diff-index", "--name-only", "--no-renames", "-z", self.commit)
        new = _paths(self.root, "ls-files", "--others", "--exclude-standard", "-z")
        return {file for file in listed if not self._is_same(file)} | new

    def check_out(self, folder: Path, needed: Iterable[Path]) -> Path:
        """Writes the revision's files below `folder`. Of `needed`, what git does not track, such
        as ignored data, is lent from the working tree."""
        tree, index = folder / self.root.name, {"GIT_INDEX_FILE": str(folder / "index")}
        tree.mkdir()
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        _git(self.root, *whole, "read-tree", self.commit, env=index)
        _git(self.root, *whole, "checkout-index", "--all", f"--prefix={tree}/", env=index)
        tracked = _paths(self.root, "ls-files", "-z")
        for file in needed:
            if file.is_relative_to(self.root) and file not in tracked:
                copy = tree / file.relative_to(self.root)
                if not copy.exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file, copy)
        return tree

    def _is_same(self, file: Path) -> bool:
        name = file.relative_to(self.root).as_posix()
        before = _git(self.root, "rev-parse", "--verify", f"{self.commit}:{name}", check=False)
        return bool(before) and before == _git(self.root, "hash-object", "--", name, check=False)


def find_revision(folder: Path, name: str) -> Revision:
    top = _git(folder, "rev-parse", "--show-toplevel", check=False)
    if top is None:
        raise InputError(f"{folder} is not in a git repository, so there is no {name} to test.")
    root = Path(top.strip())
    wanted = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    commit = _git(root, *wanted, check=False)
    if commit is None:
        advice = "Check the name, or fetch it."
        if _git(root, "rev-parse", "--is-shallow-repository") == "true\n":
            advice = "This is a shallow clone: `git fetch --unshallow`, or fetch-depth: 0 in CI."
        raise InputError(f"The repository in {root} has no revision {name!r}. {advice}")
    return Revision(root, name, commit.strip())


def _paths(root: Path, *arguments: str) -> set[Path]:
    return {root / name for name in (_git(root, *arguments) or "").split("\0") if name}


def _git(
    folder: Path, *arguments: str, check: bool = True, env: dict[str, str] | None = None
) -> str | None:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            env=os.environ | (env or {}),
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )
    except FileNotFoundError:
        raise InputError("`simorph diff` needs git, which is not installed.") from None
    if done.returncode and check:
        raise InputError(f"git failed: {os.fsdecode(done.stderr).strip()}")
    return None if done.returncode else os.fsdecode(done.stdout)
