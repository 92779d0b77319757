"""A live session in its own processes, and plain pylsl senders and clients for it."""

import contextlib
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pylsl
import pyxdf

from support import GAZEWIRE, wait_for

SCREEN = "[screen]\npixels = [1280, 720]\nmm = [400, 225]\ndistance_mm = 450\n"


def write_session(folder, name, body, head=""):
    """A session file with a 1280 x 720 screen. `head` holds top-level keys."""
    path = Path(folder) / "session.toml"
    path.write_text(f'name = "{name}"\n{head}\n{SCREEN}\n{body}', encoding="utf-8")
    return path


class Live:
    """`with Live("run", path) as live:` waits until it is live, and kills what is left after."""

    def __init__(self, *args, wait=True, prefix=(), **options):
        command = [*prefix, *GAZEWIRE, *map(str, args), "--json"]
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **options
        )
        self.stderr, self._stdout, self._wait, self._seen = "", [], wait, set()
        self._readers = [
            threading.Thread(target=self._read_stderr, daemon=True),
            threading.Thread(target=self._stdout.extend, args=[self.process.stdout], daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        try:
            if self._wait:
                self.says(" live", timeout=60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.workers().values():
            self._seen.add(process)
        self.process.kill()
        self.process.wait()
        for process in self._seen:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def _read_stderr(self):
        for line in self.process.stderr:
            self.stderr += line

    def says(self, text, timeout=30):
        """Waits for `text` on stderr, and returns its line."""
        wait_for(
            lambda: text in self.stderr or not self._readers[0].is_alive(), repr(text), timeout
        )
        assert text in self.stderr, self.stderr
        return next(line for line in self.stderr.splitlines() if text in line)

    def workers(self):
        """Each worker process, by the name of its node or `process`."""
        found = {}
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children():
                with contextlib.suppress(psutil.Error, IndexError):
                    found[child.cmdline()[-1]] = child
        self._seen.update(found.values())
        return found

    def interrupt(self):
        self.process.send_signal(getattr(signal, "CTRL_BREAK_EVENT", signal.SIGINT))

    def finish(self, code=0, timeout=60):
        """Waits for the end, and returns the JSON that was printed."""
        self.workers()
        self.process.wait(timeout)
        for reader in self._readers:
            reader.join(timeout)
        assert "Traceback" not in self.stderr, self.stderr
        assert self.process.returncode == code, self.stderr
        return json.loads("".join(self._stdout) or "null")

    def stop(self, code=0):
        self.workers()
        self.interrupt()
        return self.finish(code)


def gaze_sender(name, labels=("x", "y"), unit="pixels", rate=0, source_id=None):
    info = pylsl.StreamInfo(name, "Gaze", len(labels), rate, "double64", source_id or name)
    info.set_channel_labels(list(labels))
    if unit:
        info.set_channel_units([unit] * len(labels))
    return pylsl.StreamOutlet(info)


def marker_sender(name):
    return pylsl.StreamOutlet(pylsl.StreamInfo(name, "Markers", 1, 0, "string", name))


def heard(*outlets):
    """Waits until the session listens to these outlets."""
    for outlet in outlets:
        assert outlet.wait_for_consumers(30), "nobody listens"


def send_in_real_time(outlet, times, values, start):
    """Pushes each sample when it is due, stamped `start` + its time."""
    for time, sample in zip(times, values, strict=True):
        threading.Event().wait(max(start + time - pylsl.local_clock(), 0))
        outlet.push_sample(list(sample), start + time)


class Client:
    """Reads one of the session's streams with plain pylsl."""

    def __init__(self, name):
        found = wait_for(lambda: pylsl.resolve_byprop("name", name, timeout=1), name)
        self.inlet = pylsl.StreamInlet(found[0])
        self.labels = self.inlet.info(10).get_channel_labels()
        self.inlet.open_stream(10)
        self._samples = []

    def samples(self):
        self._samples += self.inlet.pull_chunk(0.0, 4096)[0]
        return self._samples

    def rows(self):
        return [dict(zip(self.labels, sample, strict=True)) for sample in self.samples()]


def recorded(path):
    """Each stream of a recording by name, as pyxdf loads it: columns by label, or strings."""
    streams = {}
    for stream in pyxdf.load_xdf(path, dejitter_timestamps=False)[0]:
        name, values = stream["info"]["name"][0], stream["time_series"]
        assert name not in streams
        if stream["info"]["channel_format"] == ["string"]:
            streams[name] = [sample[0] for sample in values]
        else:
            channels = stream["info"]["desc"][0]["channels"][0]["channel"]
            labels = [channel["label"][0] for channel in channels]
            streams[name] = dict(zip(labels, np.asarray(values).T, strict=True))
    return streams
