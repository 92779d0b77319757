"""A dashboard fed by real nodes in this process, with a session time that the test moves."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pylsl

from gazewire.nodes.quality import Quality
from gazewire.nodes.similarity.fit import fit_model
from gazewire.nodes.similarity.model import References
from gazewire.sinks.dashboard.sink import Dashboard
from gazewire.stream.events import Heartbeat, Joined
from gazewire.stream.graph import Graph
from gazewire.stream.lsl.inlets import find_streams, open_inlet, pull_texts
from gazewire.stream.rows import CLOCK, GAZE, Schema, gaze_rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.world import Context, Wire
from gazewire.testing import STAGE
from support import wait_for
from support.live import Live

RATE_HZ = 60
SIDES = {"left": (300.0, 360.0), "right": (980.0, 360.0)}


def sides_model(frames=300, fps=30.0):
    """Two classes that look at opposite sides of the stimulus "clip"."""
    rng = np.random.default_rng(0)
    class_index = np.repeat([0, 1], 8)
    points = np.array(list(SIDES.values()))[class_index] + rng.normal(0, 25, (frames, 16, 2))
    references = References(
        fps=fps,
        size=(1280.0, 720.0),
        rect=None,
        sigma_px=40.0,
        first_frame=0,
        points=points,
        class_index=class_index,
        people=[f"r{number}" for number in range(16)],
        file_hashes=[""] * 16,
    )
    return fit_model(list(SIDES), {"clip": references}, "auto", window=0)


class StillClock(SessionClock):
    time = 0.0

    def now(self):
        return self.time


class Rig:
    """`nodes` maps each name to a node; each takes what it accepts of those before it."""

    def __init__(self, session, nodes=None, stage=STAGE, settings=None, **context):
        wires = {"tracker": Wire("lsl", GAZE, ()), "clock": Wire("clock", CLOCK, ())}
        wiring = {}
        for name, node in {"quality": Quality(), **(nodes or {})}.items():
            kinds = {n: w.schema.kind for n, w in wires.items() if w.schema.kind in node.takes}
            wiring[name] = (node, kinds)
            wires[name] = Wire(type(node).__name__.lower(), node.schema(), (*kinds,), node.describe)
        wires |= {sink: Wire(sink, Schema(""), (*wires,)) for sink in ("recorder", "dashboard")}
        self.health, self.faults = dict.fromkeys(wires, "up"), {}
        self.clock = StillClock(pylsl.local_clock)
        self.notices, self._joined = [], set()
        self.sink = Dashboard(**{"port": 0} | (settings or {}))
        known = {"send": self.notices.append, "health": self.health.copy}
        known |= {"faults": self.faults.copy} | context
        self.sink.open(Context(session, "dashboard", stage, self.clock, wires, **known))
        self.url = self.sink.url
        self._graph = Graph(stage, wiring, self.sink.write)

    def send(self, source, *items):
        self.sink.write(source, items)
        self._graph.feed(source, list(items))

    def look(self, seconds, points):
        """Each viewer looks at their (x, y), numbers or arrays, for so long."""
        time = self.clock.time + np.arange(round(seconds * RATE_HZ)) / RATE_HZ
        self.clock.time += seconds
        for viewer, (x, y) in points.items():
            if viewer not in self._joined:
                self._joined.add(viewer)
                self.send("tracker", Joined(time=time[0], viewer=viewer, onset=time[0]))
            self.send("tracker", gaze_rows(viewer, time, x, y))
        self.send("clock", Heartbeat(time=self.clock.time))


class Markers:
    """Listens to a dashboard's markers, as the session's clock would."""

    def __init__(self, session):
        (info,) = wait_for(lambda: find_streams(f"{session}/dashboard/markers"), "the markers")
        self._inlet = open_inlet(info, 10_000)
        self.heard = []  # text and stamp

    def until(self, beginning):
        """All that has come, once a marker begins so."""

        def arrived():
            self.heard += [(raw.decode(), stamp) for raw, stamp in pull_texts(self._inlet, 0.05)]
            return any(text.startswith(beginning) for text, _ in self.heard)

        wait_for(arrived, f"the marker {beginning!r}")
        return [text for text, _ in self.heard]


@contextmanager
def serving(path, command="run"):
    """A session or a replay until the block ends. Gives `url` and `live`, and then `outcome`."""
    with Live(*command.split(), path, wait=False) as live:
        session = SimpleNamespace(url=live.says("The dashboard is at", timeout=60).split()[-1])
        session.live = live
        yield session
        session.outcome = live.stop()
