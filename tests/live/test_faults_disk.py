"""The recording's disk fills up, or its file is taken away."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gazewire.stream.rows import Rows
from support import need, wait_for
from support.faults import SIMULATED, WORDS, Rig, seeds
from support.live import Live, write_session


def on_a_small_disk(folder, fill=False, size="2m"):
    """A prefix that gives the command alone a small disk at `folder`."""
    need(shutil.which("unshare"), "unshare")
    unshare = ["unshare", "-rm" if os.geteuid() else "-m"]
    need(not subprocess.run([*unshare, "true"]).returncode, "mount namespaces")
    folder.mkdir()
    filling = 'head -c 2097152 /dev/zero > "$0/filler";' * fill
    script = f'mount -t tmpfs -o size={size} tmpfs "$0"; {filling} exec "$@"'
    return [*unshare, "sh", "-ec", script, str(folder)]


def fill(disk):
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(2**21))


def test_a_full_disk_at_the_start_is_refused(tmp_path, name):
    prefix = on_a_small_disk(tmp_path / "recordings", fill=True)
    session = write_session(tmp_path, name, SIMULATED.format(600))
    with Live("run", session, wait=False, prefix=prefix) as live:
        live.finish(code=1)
    assert re.fullmatch(r"Error: .*recordings.*No space left on device\n", live.stderr)


@seeds
def test_a_disk_that_fills_up_loses_nothing(tmp_path, name, seed):
    folder = tmp_path / "recordings"
    options = {"prefix": on_a_small_disk(folder), "env": {"TMPDIR": str(tmp_path)}}
    with Rig(tmp_path, name, seed, WORDS, viewers=1, **options) as rig:
        disk = Path(f"/proc/{rig.process.pid}/root{folder}")
        shutil.copytree(disk / "assets", tmp_path / "assets")
        rig.path = disk / rig.path.name
        rig.mark("start clip")
        fill(disk)
        rig.says("RECORDING HAS STOPPED")
        rig.kill(rig.rng.choice(["recorder", "words"]))  # while the recording is behind
        rig.flow()
        (disk / "filler").unlink()
        sent = rig.senders[0].count
        wait_for(lambda: sum(map(len, rig.items("gaze", Rows))) > sent, "recording to go on")
        warnings = rig.stderr.count("RECORDING HAS STOPPED")
        fill(disk)
        wait_for(lambda: rig.stderr.count("RECORDING HAS STOPPED") > warnings, "another warning")
        rig.mark("stop")
        outcome = rig.stop(code=1)
    [fault] = outcome["faults"]
    rig.path = Path(re.search(r"The whole recording is in (.*?);", fault)[1])
    assert not rig.path.stat().st_mode & 0o077
    rig.assert_undisturbed(outcome)


@seeds
def test_with_no_room_anywhere_the_session_waits_for_some(tmp_path, name, seed):
    folder = tmp_path / "recordings"
    prefix = [*on_a_small_disk(tmp_path / "temp", size="64k"), *on_a_small_disk(folder)]
    options = {"prefix": prefix, "env": {"TMPDIR": str(tmp_path / "temp")}}
    with Rig(tmp_path, name, seed, WORDS, viewers=1, **options) as rig:
        disk = Path(f"/proc/{rig.process.pid}/root{folder}")
        shutil.copytree(disk / "assets", folder / "assets")
        with (disk / rig.path.name).open("rb") as recording:  # outlives the disk's namespace
            rig.mark("start clip")
            fill(disk)
            rig.says("RECORDING HAS STOPPED")
            rig.kill("words")
            rig.mark("stop")
            rig.senders[0].stop()
            rig.interrupt()
            rig.says("Free some space, and the session ends by itself")
            (disk / "filler").unlink()
            outcome = rig.finish()
            rig.path.write_bytes(recording.read())
    rig.assert_undisturbed(outcome)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody move an open file")
@seeds
def test_a_recording_that_is_moved_deleted_or_replaced_is_put_back(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, WORDS, viewers=1) as rig:
        rig.mark("start clip")
        older = shutil.copy(rig.path, tmp_path / "older")
        harms = (Path.unlink, lambda path: path.rename(tmp_path / "tidied"), older.replace)
        for count, harm in enumerate(harms, 1):
            harm(rig.path)
            wait_for(lambda count=count: rig.stderr.count("written there again") == count)
            rig.flow()
        rig.mark("stop")
        outcome = rig.stop()
    assert not rig.path.stat().st_mode & 0o077
    rig.assert_undisturbed(outcome)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody move an open file")
def test_a_recording_goes_on_in_a_study_folder_that_is_renamed(tmp_path, name):
    (study := tmp_path / "study").mkdir()
    with Rig(study, name, 0, WORDS, viewers=1) as rig:
        rig.mark("start clip")
        rig.path = study.rename(tmp_path / "renamed") / rig.path.relative_to(study)
        rig.says("recording goes on in that file")
        rig.mark("stop")
        outcome = rig.stop()
    assert not study.exists()
    rig.assert_undisturbed(outcome)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody move an open file")
@seeds
def test_a_recorder_that_cannot_reopen_its_file_is_tried_until_it_can(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, WORDS, viewers=1) as rig:
        rig.mark("start clip")
        (recorder := rig.workers()["recorder"]).suspend()
        away = rig.path.rename(tmp_path / "unplugged")
        recorder.kill()
        rig.says("recorder is down, and is being tried again", 60)
        away.rename(rig.path)
        rig.records("words")
        rig.mark("stop")
        outcome = rig.stop()
    rig.assert_undisturbed(outcome)
