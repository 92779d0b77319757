"""A small gzip file that unpacks to gigabytes is refused in little memory, whatever it holds."""

import gzip
import os
import subprocess
import sys

import pytest

from support import GAZEWIRE

ASC = b"** CONVERTED FROM a\nSTART\t1 \tLEFT\n1\t2\t3\t4\n"
BOMBS = {
    "empty rows": (b"time,x,y\n0,1,1\n", b"\n"),
    "empty lines of an ASC": (ASC, b"\n"),
    "JSON": (b"[", b"{},"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize("kind", BOMBS)
def test_it_is_refused_under_a_cap_on_memory_and_time(kind, tmp_path):
    start, row = BOMBS[kind]
    path = tmp_path / "bomb.gz"
    path.write_bytes(gzip.compress(start) + gzip.compress(row * (2**20 // len(row))) * 4000)
    done = subprocess.run(
        ["bash", "-c", 'ulimit -d 1048576 -t 20 && exec "$@"', "-", *GAZEWIRE, "inspect", path],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "unpacks to over" in done.stderr) == (1, True), done.stderr
