"""The whole pipeline with recording on: from a sample to its word time, and to its frame's score.

The gaze, the references (4 classes of 50) and the text are simulated.
"""

import argparse
import json
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import rig

import gazewire
from gazewire.nodes.similarity.fit import fit_model
from gazewire.nodes.similarity.model import References
from gazewire.replay.recording import Recording

FPS, FRAMES, CLASSES, PER_CLASS = 30, 1200, 4, 50
NODES = {
    "score": 'frames = {{kind = "sync"{where}}}\n'
    'score = {{kind = "similarity", model = "clip.model"{where}}}\n',
    "words": 'words = {{kind = "attention", layout = "page.csv"{where}}}\n',
}
SESSION = """name = "{name}"
screen.pixels = [1280, 720]
[nodes]
seats = {{kind = "lsl", stream = "{name}-in*"{where}}}
clock = {{kind = "clock", markers = "{name}-markers", fps = 30{where}}}
"""


def make_study(folder, frames=FRAMES):
    rng = np.random.default_rng(0)
    tracks = CLASSES * PER_CLASS
    references = References(
        fps=FPS,
        size=(1280, 720),
        rect=None,
        sigma_px=30,
        first_frame=0,
        points=rng.uniform((0, 0), (1280, 720), (frames // 8, tracks, 2)).repeat(8, axis=0),
        class_index=np.arange(tracks) // PER_CLASS,
        people=[f"simulated{number}" for number in range(tracks)],
        file_hashes=[""] * tracks,
    )
    model = fit_model([f"class{n}" for n in range(CLASSES)], {"clip": references}, "auto", window=0)
    model.write(folder / "clip.model")
    boxes = [(x, y, x + 80, y + 40) for y in range(40, 680, 40) for x in range(80, 1200, 80)]
    lines = [f"w{number},{','.join(map(str, box))}" for number, box in enumerate(boxes)]
    (folder / "page.csv").write_text("\n".join(["word,left,top,right,bottom", *lines]), "utf-8")


def write_session(folder, results, shared):
    name = f"bench{time.monotonic_ns()}"
    text = SESSION + "".join(NODES[result] for result in results)
    path = folder / "session.toml"
    path.write_text(text.format(name=name, where=', process = "all"' * shared), encoding="utf-8")
    return name, path


def measure(folder, result, viewers, rate_hz, shared, seconds):
    name, path = write_session(folder, [result], shared)
    markers = rig.pylsl.StreamOutlet(
        rig.pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", name)
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        rig.started(*rig.GAZEWIRE, "run", path, "--json", **pipes) as session,
        rig.senders(folder, f"{name}-in", viewers, rate_hz, "gaze") as end_senders,
    ):
        probe = rig.Probe(
            rig.pylsl.resolve_byprop("name", f"{name}/{result}", 1, 40)[0], True, 2000
        )
        markers.wait_for_consumers(20)
        markers.push_sample(["start clip"])
        while not probe.flowing:
            time.sleep(0.05)
        time.sleep(2 + viewers / 25)  # until the last of a large room has been connected
        start = rig.pylsl.local_clock()
        cores, megabytes = rig.cost(session, seconds)
        markers.push_sample(["stop"])
        time.sleep(0.5)
        sent = end_senders()
        time.sleep(0.5)
        session.send_signal(signal.SIGINT)
        recording = Recording(Path(json.loads(session.stdout.read())["recording"]))
        samples, stamps, arrivals = probe.end()
    items = (item for _, items in recording.read(["seats", result]) for item in items)
    kept = [
        item for item in items if isinstance(item, gazewire.Rows) and "late" in item.schema.columns
    ]
    lost = sent.size - sum(int((rows["late"] == 0).sum()) for rows in kept)
    names = recording.sequencers[result].status.viewers
    recording.path.unlink()
    delays_s = []
    for number, viewer in enumerate(names):
        own = samples[:, probe.labels.index("viewer")] == number
        own &= (stamps >= start) & (stamps < start + seconds)
        # A score is stamped with its frame's end, and the next sample is what closes that frame.
        times = sent[:, int(viewer.rpartition("-in")[2])]
        delays_s += list(arrivals[own] - times[times.searchsorted(stamps[own] - 1e-7)])
    real_hz = np.count_nonzero((sent[:, 0] >= start) & (sent[:, 0] < start + seconds)) / seconds
    p50, p99 = (np.percentile(delays_s, [50, 99]) * 1000).tolist()
    placement = "shared process" if shared else "a process each"
    return [result, f"{viewers} x {real_hz:.0f} Hz", placement, p50, p99, lost, cores, megabytes]


def start_up_and_idle(folder):
    name, path = write_session(folder, ["score"], shared=False)
    tracker = rig.pylsl.StreamInfo(f"{name}-in0", "Gaze", 2, 600, "double64", name)
    tracker.set_channel_labels(["x", "y"])
    tracker.set_channel_units(["pixels"] * 2)
    markers = rig.pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", name)
    outlets = [rig.pylsl.StreamOutlet(info) for info in (tracker, markers)]
    launched = time.monotonic()
    with rig.started(*rig.GAZEWIRE, "run", path, stderr=subprocess.PIPE) as session:
        while "is live" not in session.stderr.readline():
            pass
        for outlet in outlets:
            outlet.wait_for_consumers(20)
        live_s = time.monotonic() - launched
        time.sleep(2)
        return [live_s, f"{rig.cost(session, 8)[0]:.1%}"]


LOADS = {
    "latency": [(r, 1, 600, shared) for r in NODES for shared in (False, True)],
    "load": [(r, n, hz, False) for r in NODES for n, hz in ((32, 600), (8, 2000))],
    "most": [("score", n, hz, False) for hz, ns in ((600, (64, 96)), (60, (100, 200))) for n in ns],
    "idle": [],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(LOADS), help=" ".join(LOADS))
    parser.add_argument("--seconds", type=int, default=6)
    arguments = parser.parse_args()
    headers = [
        "result",
        "viewers",
        "placement",
        "median, ms",
        "p99, ms",
        "samples lost",
        "cores",
        "MB",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        make_study(Path(scratch))
        loads = [load for part in arguments.parts for load in LOADS[part]]
        if loads:
            rig.table(headers, (measure(Path(scratch), *load, arguments.seconds) for load in loads))
        if "idle" in arguments.parts:
            rig.table(["live after, s", "idle, of a core"], [start_up_and_idle(Path(scratch))])
