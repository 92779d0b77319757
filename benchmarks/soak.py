"""Long sessions: is anything lost, and do memory and latency stay flat? All gaze is simulated.

python benchmarks/soak.py --minutes 30         8 viewers at 600 Hz, from plain pylsl senders
python benchmarks/soak.py --hours-at-speed 8   8 viewers at 120 Hz, as fast as the nodes take it

In real time the experiment program is started anew for each trial. The exit code is 1 if a row is
lost, the replay differs, or memory or latency has grown from the second tenth to the last.
"""

import argparse
import contextlib
import itertools
import json
import math
import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pylsl

import gazewire
from gazewire.nodes.sources.simulated import sampled, watching
from gazewire.replay.recording import Recording
from gazewire.stream.events import Gap
from gazewire.stream.lsl.config import configure
from gazewire.stream.rows import Rows

NAME = f"soak-{os.getpid()}"
SIZE, FPS, TRIAL_S, BREAK_S = (1280, 720), 30, 18, 2
VIEWERS, RATE_HZ, FAST_RATE_HZ = 8, 600, 120
MOST_MEMORY_GROWTH, MOST_LATENCY_GROWTH = 1.1, 1.5
MB_A_RESULT = 0.005  # the terminal keeps each trial's, packed, for the end
SESSION = f"""name = "{NAME}"
screen.pixels = {list(SIZE)}
nodes.frames.kind = "sync"
nodes.score = {{kind = "similarity", model = "ball.model"}}
nodes.words = {{kind = "attention", layout = "words.csv"}}
"""


def simulated_gaze(behaviour, seconds, rate_hz, seed):
    rng = np.random.default_rng(seed)
    pieces = sampled(watching(behaviour, SIZE, rng), seconds, rate_hz, rng)
    return np.concatenate([np.column_stack(piece) for piece in pieces])


def prepare(folder, nodes):
    manifest = ["file,viewer,class,stimulus"]
    for number, behaviour in enumerate(["follower", "explorer"] * 8):
        gaze = simulated_gaze(behaviour, TRIAL_S, 60, 1000 + number)
        np.savetxt(folder / f"{number}.csv", gaze, "%.4f", ",", header="time,x,y", comments="")
        manifest.append(f"{number}.csv,r{number},{behaviour},ball")
    (folder / "manifest.csv").write_text("\n".join(manifest), encoding="utf-8")
    gazewire.train(
        folder / "manifest.csv",
        folder / "ball.model",
        fps=FPS,
        sigma=40,
        screen=gazewire.Screen(SIZE),
    )
    corners = itertools.product(range(0, 720, 60), range(0, 1280, 80))
    words = [f"w{x}-{y},{x},{y},{x + 80},{y + 60}" for y, x in corners]
    text = "\n".join(["word,left,top,right,bottom", *words])
    (folder / "words.csv").write_text(text, encoding="utf-8")
    (folder / "session.toml").write_text(SESSION + nodes, encoding="utf-8")


@contextlib.contextmanager
def running(folder, memory):
    """Adds the resident megabytes of each process to `memory` every second."""
    command = [sys.executable, "-m", "gazewire", "run", "session.toml", "--json"]
    with (folder / "log").open("wb") as log, (folder / "outcome").open("wb") as outcome:
        session = psutil.Popen(command, cwd=folder, stdout=outcome, stderr=log)

    def watch():
        while session.poll() is None:
            with contextlib.suppress(psutil.Error, IndexError):
                children = session.children()
                memory.append({c.cmdline()[-1]: c.memory_info().rss / 1e6 for c in children})
            time.sleep(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield session
        session.wait()
    finally:
        if session.poll() is None:
            session.kill()


def time_rows(node, latencies, done):
    """From a row's own time to its arrival at a plain client."""
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", f"{NAME}/{node}", timeout=60)[0])
    while not done.is_set():
        if stamp := inlet.pull_sample(0.5)[1]:
            now = pylsl.local_clock()
            stamps = (
                [stamp, *inlet.pull_chunk(0.0, 256)[1]] if inlet.samples_available() else [stamp]
            )
            latencies.append((now, 1000 * (now - stamps[len(stamps) // 2]), len(stamps)))


def experiment_program():
    return pylsl.StreamOutlet(pylsl.StreamInfo(f"{NAME}-markers", "Markers", 1, 0, 3, NAME))


def real_time(folder, minutes, memory, latencies):
    prepare(
        folder,
        f'nodes.gaze = {{kind = "lsl", stream = "{NAME}-seat-*", x = 0, y = 1, units = "pixels"}}\n'
        f'nodes.clock = {{kind = "clock", markers = "{NAME}-markers", fps = {FPS}}}\n',
    )
    configure()
    names = [f"{NAME}-seat-{n}" for n in range(VIEWERS)]
    seats = [pylsl.StreamOutlet(pylsl.StreamInfo(n, "Gaze", 2, RATE_HZ, 2, n)) for n in names]
    markers = experiment_program()
    period = (TRIAL_S + BREAK_S) * RATE_HZ
    gaze = [
        simulated_gaze("follower", TRIAL_S + BREAK_S, RATE_HZ, n)[:, 1:].tolist()
        for n in range(VIEWERS)
    ]
    count, done = round(minutes * 60 * RATE_HZ), threading.Event()
    with running(folder, memory) as session:
        while b" live" not in (folder / "log").read_bytes():
            assert session.poll() is None, (folder / "log").read_text(encoding="utf-8")
            time.sleep(0.1)
        assert all(outlet.wait_for_consumers(60) for outlet in (*seats, markers))
        for node in ("words", "score"):
            arguments = (node, latencies.setdefault(node, []), done)
            threading.Thread(target=time_rows, args=arguments, daemon=True).start()
        start = pylsl.local_clock() + 1
        for number in range(count):
            stamp, phase = start + number / RATE_HZ, number % period
            time.sleep(max(stamp - pylsl.local_clock(), 0))
            if phase in (0, TRIAL_S * RATE_HZ):
                markers.push_sample(["stop" if phase else "start ball"], stamp)
            elif phase == TRIAL_S * RATE_HZ + RATE_HZ // 5:
                markers = None
                markers = experiment_program()
            for seat, points in zip(seats, gaze, strict=True):
                seat.push_sample(points[phase], stamp)
        done.set()
        session.send_signal(signal.SIGINT)
    return count * VIEWERS, math.ceil(count / period) * VIEWERS


def at_speed(folder, hours, memory):
    trials = round(hours * 3600 / (TRIAL_S + BREAK_S))
    prepare(
        folder,
        f'nodes.gaze = {{kind = "simulated", count = {VIEWERS}, rate_hz = {FAST_RATE_HZ}, '
        f'stimulus = "ball", seconds = {TRIAL_S}, trials = {trials}, speed = 0}}\n'
        f'nodes.clock = {{kind = "clock", fps = {FPS}}}\n',
    )
    with running(folder, memory):
        return trials * TRIAL_S * FAST_RATE_HZ * VIEWERS, trials * VIEWERS


def report(folder, sent, trials, memory, latencies, seconds):
    lines = (folder / "log").read_text(encoding="utf-8").splitlines()
    print(*[line for line in lines if line.startswith(("Error", "Warning"))][:20], sep="\n")
    outcome = json.loads((folder / "outcome").read_bytes())
    rows = gaps = 0
    for node, items in Recording(Path(outcome["recording"])).read():
        rows += sum(len(item) for item in items if isinstance(item, Rows) and node == "gaze")
        gaps += sum(isinstance(item, Gap) for item in items)
    partial = sum(result["partial"] for result in outcome["results"])
    print(f"In {seconds:.0f} s: {sent:,} rows sent, {rows:,} recorded, {gaps} gaps; ", end="")
    print(f"{len(outcome['results'])} results, {partial} partial.\n")
    print("| | start | middle | end |\n| --- | --- | --- | --- |")
    tenths = np.array_split(np.array(memory), 10)
    total = np.zeros(3)
    for process in memory[len(memory) // 2]:
        cells = ([m[process] for m in tenths[n] if process in m] or [np.nan] for n in (1, 5, 9))
        total += (medians := [np.median(cell) for cell in cells])
        print(f"| {process}, MB |", *(f"{median:.0f} |" for median in medians))
    print("| all, MB |", *(f"{megabytes:.0f} |" for megabytes in total))
    is_flat = total[2] < MOST_MEMORY_GROWTH * total[0] + MB_A_RESULT * trials
    for node, measured in latencies.items():
        tenths = np.array_split(np.array(measured), 10)
        cells = [np.percentile(t[:, 1].repeat(t[:, 2].astype(int)), [50, 99]) for t in tenths]
        is_flat &= cells[9][0] < MOST_LATENCY_GROWTH * cells[1][0]
        cells = ["{:.1f} / {:.1f} |".format(*cell) for cell in cells]
        print(f"| {node}, median / 99% ms |", cells[1], cells[5], cells[9])
    print(flush=True)
    replayed = gazewire.replay_recording(outcome["recording"], check=True)
    same = replayed.digest == outcome["digest"]
    print(f"Replay: {replayed.checked:,} rows and events checked; same digest: {same}.")
    print(f"Flat: {is_flat}.")
    return rows == sent and len(outcome["results"]) == trials and same and is_flat and not gaps


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=0.65)
    parser.add_argument("--hours-at-speed", type=float)
    options = parser.parse_args()
    memory, latencies, began = [], {}, time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.hours_at_speed:
            sent, trials = at_speed(folder, options.hours_at_speed, memory)
        else:
            sent, trials = real_time(folder, options.minutes, memory, latencies)
        sys.exit(not report(folder, sent, trials, memory, latencies, time.monotonic() - began))


if __name__ == "__main__":
    main()
