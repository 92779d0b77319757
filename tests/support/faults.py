"""A session to do harm to: plain senders that remember what they sent, and the checks after."""

import contextlib
import json
import os
import threading
from pathlib import Path

import numpy as np
import psutil
import pylsl
import pytest

from gazewire.replay.recording import Recording
from gazewire.stream.events import Gap, Stop
from gazewire.stream.rows import Rows
from gazewire.study.replay import replay_recording
from support import classes, wait_for
from support.live import Live, gaze_sender, heard, marker_sender, recorded, write_session
from support.reading import page

ROUNDS = int(os.environ.get("GAZEWIRE_FAULT_ROUNDS", "1"))
FIRST_SEED = int(os.environ.get("GAZEWIRE_FAULT_SEED", "0"))
seeds = pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS))
RATE_HZ = 200
WORDS = '[nodes.words]\nkind = "attention"\nlayout = "words.csv"\n'
SIMULATED = '[nodes.gaze]\nkind = "simulated"\nseconds = {}\n'
PIPELINE = """
[nodes.frames]
kind = "sync"
[nodes.score]
kind = "similarity"
model = "clip.model"
[nodes.words]
kind = "attention"
layout = "words.csv"
"""


def write_assets(folder):
    classes.model(clip=classes.viewers([0, 60], each=4, frames=900)).write(folder / "clip.model")
    layout = page()
    rows = [
        ",".join(map(str, (w, *box))) for w, box in zip(layout.words, layout.boxes, strict=True)
    ]
    text = "\n".join(["word,left,top,right,bottom", *rows])
    (folder / "words.csv").write_text(text, encoding="utf-8")


class Sender:
    """Streams without a break. A sample's `y` tells which one it is."""

    def __init__(self, name, seed):
        self.name, self.count = name, 0
        self.outlet, self._thread = gaze_sender(name), None
        self._rng, self._done = np.random.default_rng(seed), threading.Event()

    def start(self):
        heard(self.outlet)
        self._done.clear()
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def stop(self):
        self._done.set()
        if self._thread:
            self._thread.join()

    def _send(self):
        while not self._done.wait(1 / RATE_HZ):
            if not self.count % 40:
                self._x = self._rng.uniform(150, 850)
            self.outlet.push_sample([self._x, 300 + self.count / 1024], pylsl.local_clock())
            self.count += 1


class Rig(Live):
    """A live session with a source `gaze` of several viewers, a `clock`, and `nodes`."""

    def __init__(
        self,
        folder,
        name,
        seed=0,
        nodes=PIPELINE,
        head="",
        viewers=2,
        gaze="",
        kind="lsl",
        patience_s=10,
        env=(),
        **options,
    ):
        self.folder, self.name, self.rng = folder, name, np.random.default_rng(seed)
        write_assets(folder)
        body = f"""
[nodes.gaze]
kind = "{kind}"
stream = "{name}-seat-*"
patience_s = {patience_s}
{gaze}
[nodes.clock]
kind = "clock"
markers = "{name}-markers"
fps = 30
{nodes}"""
        self.session = write_session(folder, name, body, head)
        self.senders = [Sender(f"{name}-seat-{n}", (seed, n)) for n in range(viewers)]
        self.markers = marker_sender(f"{name}-markers")
        super().__init__("run", self.session, env=os.environ | dict(env), **options)

    def __enter__(self):
        super().__enter__()
        try:
            heard(self.markers)
            for sender in self.senders:
                sender.start()
            self.path = Path(self.says(" live").partition("recording to ")[2].split(". Ctrl")[0])
            self.flow()
        except BaseException:
            super().__exit__()
            raise
        return self

    def __exit__(self, *error):
        super().__exit__()
        for sender in self.senders:
            sender.stop()
        if error and error[0]:
            print(self.stderr)

    def flow(self, seconds=None):
        """Lets samples go by, for a random while unless `seconds` is given."""
        sender = self.senders[0]
        until = sender.count + RATE_HZ * (seconds or self.rng.uniform(0.1, 0.4))
        wait_for(lambda: sender.count >= until, "samples to be sent", 60)

    def mark(self, text):
        self.markers.push_sample([text])
        self.flow()

    def kill(self, label):
        """Kills a process, and returns when another has taken its place."""
        victim = wait_for(lambda: self.workers().get(label), label)
        victim.kill()
        wait_for(lambda: self.workers().get(label, victim) != victim, f"{label} to restart")

    def items(self, node, kind=object):
        found = Recording(self.path).read([node])
        return [item for _, items in found for item in items if isinstance(item, kind)]

    def records(self, node):
        """Waits until the node's rows of this very moment are in the recording."""
        now = max(rows.time[-1] for rows in self.items("gaze", Rows))
        wait_for(lambda: any(r.time[-1] > now + 0.2 for r in self.items(node, Rows)), node)

    def hears_again(self, sender):
        """Whether the recording has some of the sender's gaze behind a gap."""
        own = [item for item in self.items("gaze", Rows | Gap) if item.viewer == sender.name]
        return any(isinstance(item, Gap) for item in own) and isinstance(own[-1], Rows)

    def records_stop(self, node, count):
        wait_for(lambda: len(self.items(node, Stop)) >= count * len(self.senders), "the stop")

    def stop(self, code=0):
        for sender in self.senders:
            sender.stop()
        return super().stop(code)

    def survivors(self):
        def runs(process):
            with contextlib.suppress(psutil.Error):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        return list(filter(runs, self._seen))

    def numbers(self):
        """For each sender, which of its samples pyxdf finds in the recording."""
        streams = recorded(self.path)
        columns = (streams[f"{self.name}/gaze/{sender.name}"]["y"] for sender in self.senders)
        return [((y - 300) * 1024).round().astype(int).tolist() for y in columns]

    def notices(self):
        texts = recorded(self.path)[f"{self.name}/recorder/events"]
        return "\n".join(json.loads(text).get("text", "") for text in texts)

    def assert_nothing_lost(self):
        assert self.numbers() == [list(range(sender.count)) for sender in self.senders]
        assert not self.items("gaze", Gap)
        return self.check()

    def assert_undisturbed(self, outcome):
        """A replay is the same nodes on the same input, with nothing killed."""
        replayed = self.assert_nothing_lost()
        assert outcome["results"] == replayed.results
        assert outcome["digest"] == replayed.digest
        assert outcome["results"] and not any(result["partial"] for result in outcome["results"])

    def assert_losses_are_marked(self):
        for sender, numbers in zip(self.senders, self.numbers(), strict=True):
            assert numbers == sorted(set(numbers)) and numbers[-1] == sender.count - 1
            expected = 0  # or None, behind a Gap
            for item in self.items("gaze", Rows | Gap):
                if item.viewer == sender.name and isinstance(item, Gap):
                    expected = None
                elif item.viewer == sender.name:
                    own = ((item["y"] - 300) * 1024).round()
                    assert expected in (None, own[0]) and (np.diff(own) == 1).all()
                    expected = own[-1] + 1
        return self.check()

    def check(self):
        replayed = replay_recording(self.path, check=True)
        assert replayed.checked
        return replayed


def partial_trials(results):
    """Whether each trial is partial, as a set over the viewers."""
    trials = sorted({result["trial"] for result in results})
    return [{r["partial"] for r in results if r["trial"] == trial} for trial in trials]
