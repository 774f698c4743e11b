"""A check's picture. Drawing it runs the suite's code, so that happens in a process of its own."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import threading
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

from orchestrator.cli.output import claim_stdout
from orchestrator.scheduler.processes import python_environment
from orchestrator.store.reading import Store
from orchestrator.store.records import Check
from orchestrator.web.drawing import Drawing, Frame, Panel, Stroke, Tick
from orchestrator.web.pictures import Illustrator, Picture
from orchestrator.web.views import view_check

DRAWING_SECONDS = 60.0
REMEMBERED_SECONDS = 600
"""After this, a picture is drawn again: the suite's chart may have been mended."""
_one_at_a_time = threading.Lock()


def picture_of(folder: Path, check: Check) -> Picture:
    era = int(time.monotonic() // REMEMBERED_SECONDS)
    return _drawn_apart(folder.absolute(), check.campaign, check.id, era)


@lru_cache(maxsize=32)
def _drawn_apart(folder: Path, campaign: int, check: str, era: int) -> Picture:
    command = [sys.executable, "-P", "-m", __name__, str(folder), str(campaign), check]
    with (
        _one_at_a_time,
        subprocess.Popen(
            command,
            env=python_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process,
    ):
        try:
            return _picture_from(json.loads(process.communicate(timeout=DRAWING_SECONDS)[0]))
        except subprocess.TimeoutExpired:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            return Picture(note=f"The suite's chart took more than {DRAWING_SECONDS:g} seconds.")
        except ValueError:
            return Picture(note="The process that draws the suite's chart died.")


def _picture_from(fields: dict[str, Any]) -> Picture:
    if (drawing := fields["drawing"]) is None:
        return Picture(**fields)
    typed = {
        "frame": Frame(*drawing["frame"]),
        "x_ticks": [Tick(*tick) for tick in drawing["x_ticks"]],
        "y_ticks": [Tick(*tick) for tick in drawing["y_ticks"]],
        "panels": [Panel(name, [Stroke(*s) for s in lines]) for name, lines in drawing["panels"]],
    }
    return Picture(Drawing(**drawing | typed), fields["image"], fields["note"])


def main(folder: str, campaign: str, check_id: str) -> None:
    stdout = claim_stdout()
    with Store(Path(folder)) as store:
        illustrator = Illustrator(store.campaign(int(campaign)).source)
        check = store.find_check(check_id, int(campaign))
        picture = view_check(store, check, illustrator, latest=False).picture
    print(json.dumps(dataclasses.asdict(picture)), file=stdout, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
