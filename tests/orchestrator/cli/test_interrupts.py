import signal

import pytest

from orchestrator.cli import app
from tests.running import start_simorph, wait_until, write

SLOW_TO_LOAD = """
import pathlib, time

pathlib.Path("loading").touch()
time.sleep(100)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_while_the_suite_loads_ends_quietly(tmp_path, number):
    write(tmp_path / "suite.py", SLOW_TO_LOAD)
    process = start_simorph("run", "suite.py", cwd=tmp_path)
    wait_until((tmp_path / "loading").exists)
    process.send_signal(number)
    _, errors = process.communicate()
    assert (process.returncode, errors.strip()) == (130, "")


def test_an_interrupt_while_the_command_is_imported_ends_quietly(monkeypatch):
    def interrupted(only):
        raise KeyboardInterrupt

    monkeypatch.setattr(app, "interrupt_on_signals", lambda: None)
    monkeypatch.setattr(app, "build_app", interrupted)
    with pytest.raises(SystemExit, match="130"):
        app.main()
