"""What tests in several folders share."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("GAZEWIRE_DATA", ROOT.parent / "shared" / "data"))
NO_TRACKER = str(ROOT / "tests" / "support" / "no_tracker")
GAZEWIRE = [sys.executable, "-m", "gazewire"]


def need(condition, what):
    """Skips on a user's machine, but fails in CI."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def data(relative):
    need((DATA / relative).exists(), f"the public recordings in {DATA} (set GAZEWIRE_DATA)")
    return DATA / relative


def wait_for(condition, what="the condition", timeout=30.0):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def gazewire(*args, check=True, **options):
    """Runs the command in its own process."""
    command = [*GAZEWIRE, *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def gazewire_json(*args, **options):
    return json.loads(gazewire(*args, "--json", **options).stdout)


def invoke(*args):
    """Runs a command that needs no LSL in this process, which is quicker."""
    from click.testing import CliRunner

    from gazewire.cli import main

    return CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)


def invoke_json(*args):
    done = invoke(*args, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)
