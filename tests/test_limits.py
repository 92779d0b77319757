"""Input past a limit of docs/limits.md is refused in little memory and time."""

import gzip
import os
import re
import struct
import subprocess
import sys
import zlib

import pytest

from gazewire.stream import xdf_format as xdf
from support import GAZEWIRE
from support.faults import ROUNDS
from support.live import Live, gaze_sender, heard, marker_sender, recorded, write_session
from support.netns import Lab
from support.script import clock, lsl_source

MEMORY_KIB, PROCESSOR_S = 2**20, 20
CAP = ["bash", "-c", f'ulimit -d {MEMORY_KIB} -t {PROCESSOR_S} && exec "$@"', "-"]
FEW_THREADS = os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"}  # stacks count
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and a cap on memory")
GAZE = b"time,x,y\n0,1,1\n"
WORDS = b"word,left,top,right,bottom\n"
SCREEN = b"[screen]\npixels = [800, 600]\n"


def sparse(start, size):
    def write(path):
        path.write_bytes(start)
        os.truncate(path, size)

    return write


def packed(start, row, mebibytes):
    """Members of a gzip file add up, so a huge one is made at once."""
    return lambda path: path.write_bytes(
        gzip.compress(start) + gzip.compress(row * (2**20 // len(row))) * mebibytes
    )


def holding(make):
    return lambda path: path.write_bytes(make())


def huge_picture():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT")


def wide_xdf():
    header = b"<info><name>a</name><channel_count>2000000000</channel_count></info>"
    return xdf.MAGIC + xdf.chunk(xdf.Tag.STREAM_HEADER, header, 1)


def many_nodes():
    return SCREEN + b"".join(b'[nodes.n%d]\nkind = "sync"\n' % n for n in range(257))


def many_viewers():
    return SCREEN + b'[nodes.a]\nkind = "simulated"\ncount = 1000000'


def many_people():
    return b"time,x,y,participant\n" + b"".join(b"0,1,1,p%d\n" % n for n in range(10_001))


CASES = {
    "file size": ("inspect big", sparse(GAZE, 33 * 2**30), "32 GiB"),
    "line": ("inspect big", sparse(GAZE + b"1,1,1\n" * 50_000, 8 * 2**30), "64 MiB"),
    "unpacked size": (
        "inspect big",
        packed(b"time,x,y,note\n", b"0,1,1," + b"x" * 57 + b"\n", 8000),
        "unpacks",
    ),
    "recordings in a table": ("inspect big", holding(many_people), "10,000 recordings"),
    "XDF channels": ("inspect big", holding(wide_xdf), "no gaze|damaged|no stream"),
    "model": ("classify big gaze.csv", sparse(b"\x84\xa4kind", 5 * 2**30), "4 GiB"),
    "not a model": ("classify big gaze.csv", sparse(GAZE, 3 * 2**30), "not a gazewire model"),
    "manifest": (
        "train big -o m",
        packed(b"file,viewer,class,stimulus\n", b"a,b,c,d\n", 8000),
        "100,000 rows",
    ),
    "layout": (
        "attention gaze.csv --layout big",
        packed(WORDS, b"a,0,0,1,1\n", 8000),
        "200,000 rows",
    ),
    "text size": ("summarize --text big", packed(b"A", b" word.\n", 8000), "16 MiB"),
    "words": ("summarize --text big", holding(lambda: b"A b c d. " * 1_500_000), "200,000"),
    "picture": ("observers big -o out", holding(huge_picture), "limit"),
    "session file": ("run big", packed(SCREEN, b"#\n", 8000), "1 MiB"),
    "nesting": ("run big", holding(lambda: b"a = " + b"[" * 100_000), "nested"),
    "nodes": ("run big", holding(many_nodes), "256"),
    "viewers": ("run big", holding(many_viewers), "200"),
}


def capped(*arguments, cwd=None):
    command = [*CAP, *GAZEWIRE, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=FEW_THREADS, capture_output=True, text=True)


@linux
@pytest.mark.parametrize("case", CASES)
def test_the_refusal_is_quick_and_small(case, tmp_path):
    arguments, write, message = CASES[case]
    write(tmp_path / "big")
    (tmp_path / "gaze.csv").write_bytes(GAZE)
    done = capped(*arguments.split(), cwd=tmp_path)
    (tmp_path / "big").unlink()
    assert done.returncode == 1, done.stderr
    assert re.fullmatch(rf"Error: .*({message}).*\n", done.stderr), done.stderr


@linux
@pytest.mark.parametrize(("channels", "rate_hz"), [(1025, 60), (2, 20_001)])
def test_a_sender_past_the_limits_is_refused(tmp_path, name, channels, rate_hz):
    labels = ["x", "y", *(f"c{n}" for n in range(2, channels))]
    sender = gaze_sender(f"{name}-gaze", labels, rate=rate_hz)
    session = write_session(tmp_path, name, lsl_source("p", f"{name}-gaze"))
    for command in ("doctor", "run"):
        done = capped(command, session)
        assert done.returncode == 1
        assert "1024 channels and 20,000 Hz" in done.stdout + done.stderr
    assert not sender.have_consumers()


@linux
def test_a_huge_marker_is_refused_and_the_session_goes_on(tmp_path, name):
    markers = marker_sender(f"{name}-markers")
    body = lsl_source("p", f"{name}-gaze") + clock(f"{name}-markers", 30)
    with Live("run", write_session(tmp_path, name, body), prefix=CAP, env=FEW_THREADS) as live:
        heard(markers)
        for text in ("page " + "x" * 64 * 2**20, "participant next"):
            markers.push_sample([text])
        live.says("is over the limit of 8 MiB")
        live.says("participant next")
        assert (tmp_path / live.stop()["recording"]).stat().st_size < 2**20


@linux
@pytest.mark.skipif(ROUNDS == 1, reason="part of the long fault suite: set GAZEWIRE_FAULT_ROUNDS")
def test_a_sender_past_the_limit_of_viewers_is_refused_and_the_rest_go_on(tmp_path):
    script = """import pylsl
infos = (pylsl.StreamInfo(f"seat-{n}", "Gaze", 2, 0, "double64", str(n)) for n in range(201))
outlets = [pylsl.StreamOutlet(info) for info in infos]
input()
print(len([outlet.push_sample([9, 9]) for outlet in outlets]), flush=True)
input()
"""
    with Lab(tmp_path) as lab:
        here = lab.machine(wired=False)  # of its own, as they take all of the tests' ports
        senders = here.start("prlimit", "--nofile=8192", sys.executable, "-c", script)
        body = lsl_source("room", "seat-*", 'units = "pixels"')
        live = here.gazewire("run", write_session(here.folder, "s", body), wait=True)
        live.says("is past the limit of 200 senders", 120)
        print(file=senders.stdin, flush=True)
        assert senders.stdout.readline() == "201\n"
        outcome = live.stop()
    assert sum("/gaze/" in stream for stream in recorded(outcome["recording"])) == 200
