"""Each kind of job on a usual input and on ten times as much. All inputs are simulated.

Time is processor time, and memory the peak of the largest process. The exit code is 1 if either
grows more than the input does. It needs Linux.
"""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parent / "live"))
import pipeline
import rig

import replay

MOST_GROWTH = 11  # ten, and some noise
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""
rng = np.random.default_rng(0)


def gaze(seconds, rate_hz):
    points = rng.uniform((80, 40), (1200, 680), (4 * seconds, 2)).repeat(rate_hz // 4, axis=0)
    x, y = (points + rng.normal(0, 2, points.shape)).T
    return pl.DataFrame({"time": np.arange(len(x)) / rate_hz, "x": x, "y": y})


@functools.cache
def table(minutes):
    gaze(60 * minutes, 600).write_csv(path := f"{minutes}.csv", float_precision=5)
    return path


@functools.cache
def recording(minutes):
    return replay.record(Path.cwd(), "words", minutes)


@functools.cache
def text(words):
    terms = ["".join(rng.choice(list("aeioubdklmnrst"), 6)) for _ in range(5000)]
    sentences = rng.choice(terms, (words // 10, 10))
    lines = (" ".join(sentence).capitalize() + "." for sentence in sentences)
    Path(path := f"{words}.txt").write_text(" ".join(lines), encoding="utf-8")
    return path


@functools.cache
def study(viewers):
    lines = ["file,viewer,class,stimulus"]
    for number in range(viewers):
        gaze(20, 120).write_csv(f"{viewers}-{number}.csv")
        lines.append(f"{viewers}-{number}.csv,v{number},c{number % 2},clip")
    Path(path := f"study-{viewers}.csv").write_text("\n".join(lines), encoding="utf-8")
    return [path, "--fps", 30, "--sigma", 30, "--screen", "1280x720"]


def room(viewers):
    people = (gaze(60, 120).with_columns(participant=pl.lit(f"p{n}")) for n in range(viewers))
    pl.concat(people).write_csv("room.csv")
    nodes = 'nodes.file = {kind = "file", path = "room.csv", speed = 0}\nnodes.frames.kind = "sync"'
    Path("room.toml").write_text(f"screen.pixels = [1280, 720]\n{nodes}", encoding="utf-8")
    return "room.toml"


CASES = [
    (20, "minutes of CSV", lambda n: ["inspect", table(n)]),
    (20, "minutes of CSV", lambda n: ["export", table(n), "-o", f"tables-{n}"]),
    (20, "minutes of CSV", lambda n: ["attention", table(n), "--layout", "page.csv"]),
    (20, "minutes of CSV", lambda n: ["summarize", table(n), "--layout", "page.csv"]),
    (12, "recorded minutes", lambda n: ["replay", recording(n), "--check"]),
    (12, "recorded minutes", lambda n: ["export", recording(n), "-o", f"tables-{n}"]),
    (10_000, "words", lambda n: ["summarize", "--text", text(n)]),
    (10_000, "words", lambda n: ["pages", text(n), "-o", f"pages-{n}"]),
    (20, "viewers", lambda n: ["train", *study(n), "-o", f"{n}.model"]),
    (20, "viewers", lambda n: ["evaluate", *study(n)]),
    (20, "viewers", lambda n: ["classify", "20.model", *Path().glob(f"{n}-*.csv")]),
    (20, "viewers in a file", lambda n: ["run", room(n)]),
]


def cost(words):
    """Through a small process, since a child's peak starts from its parent's size."""
    command = [sys.executable, "-c", MEASURE, *rig.GAZEWIRE, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return np.array(done.stdout.split(), float)


def row(size, unit, words):
    usual, large = cost(first := words(size)), cost(words(10 * size))
    return [f"`{first[0]}`", f"{size:,} {unit}", *usual.tolist(), *(large / usual).tolist()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        pipeline.make_study(Path(scratch))
        rows = [row(*case) for case in CASES]
        os.chdir(Path.home())
    rig.table(["command", "usual input", "s", "MB", "time at ten times, x", "memory, x"], rows)
    sys.exit(max(growth for cells in rows for growth in cells[-2:]) > MOST_GROWTH)
