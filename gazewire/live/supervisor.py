"""Starts a process for each node, restarts those that die, and ends them without loss.

Only sources are told to stop. Every other node ends when its inputs have.
"""

import contextlib
import logging
import queue
import secrets
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from gazewire.live.orders import HURRIED, HURRY_S, Launch, News, Order, hung_after_s
from gazewire.live.process import Inbox, Process
from gazewire.stream.plan import Plan

CONNECT_WITHIN_S = 60.0
MOST_CRASHES, MOST_KILLS = 3, 30  # a node that is killed from outside has done nothing wrong
FORGIVEN_AFTER_S = 60.0
SLOW_AFTER_S = 1.5
BLOCKED_AFTER_S = 6.0  # a search for an unplugged tracker takes about 4
RETRY_PAUSE_S = 2.0
POLL_S = 0.1

logger = logging.getLogger("gazewire")


class Supervisor:
    """`stop` drains the session, and `hurry` ends it without waiting for slow nodes."""

    def __init__(self, stop: threading.Event, hurry: threading.Event) -> None:
        self._stop, self._hurry = stop, hurry
        self.token = secrets.token_hex(4)
        self.live = threading.Event()
        self.faults: list[str] = []
        self.digest = ""  # stays empty if the terminal, which gathers the results, is lost
        self.results: list[dict[str, Any]] = []
        self._inbox: Inbox = queue.SimpleQueue()
        self._processes: dict[str, Process] = {}
        self._hung_after_s = hung_after_s()
        self._restarts: Counter[str] = Counter()
        self._crashes: Counter[str] = Counter()  # in a row, like the kills
        self._kills: Counter[str] = Counter()
        self._slow: set[str] = set()
        self._ended: set[str] = set()
        self._dead: list[str] = []
        self._epoch: float | None = None
        self._stopping = False

    def warm_up(self, labels: list[str]) -> None:
        """Let processes load Python while the session is still being checked."""
        for label in labels:
            self._processes[label] = self._processes.get(label) or Process(label, self._inbox)

    def launch(self, plan: Plan) -> None:
        self._plan = plan
        labels = list(dict.fromkeys(node.process for node in plan.nodes.values()))
        for unused in self._processes.keys() - labels:
            self._processes.pop(unused).kill()
        self.warm_up(labels)
        for process in self._processes.values():
            self._launch(process)

    def run(self) -> None:
        """Returns when all nodes have ended, or at once if one cannot start."""
        waited_s, looked_at, hurry_until = 0.0, time.monotonic(), None
        while not all(process.finished for process in self._processes.values()):
            with contextlib.suppress(queue.Empty):
                self._hear(*self._inbox.get(timeout=POLL_S))
            # A long step means that the machine was suspended, and not that a node hung.
            step_s = min(-looked_at + (looked_at := time.monotonic()), 2 * POLL_S)
            waited_s += step_s
            self._mind_silence(step_s)
            if self._epoch is None:
                if waited_s > CONNECT_WITHIN_S:
                    late = ", ".join(label for label, p in self._processes.items() if not p.ready)
                    self.faults.append(
                        f"{late} did not start within {CONNECT_WITHIN_S:g} s, for want of a device "
                        "or of LSL; try `gazewire doctor` with the session file"
                    )
                if self.faults or self._stop.is_set():
                    return
            elif not self._stopping and (self._stop.is_set() or self._gaze_has_ended()):
                self._stopping = True
                self._order_all(Order("stop"))
            if self._hurry.is_set() and hurry_until is None:
                hurry_until = time.monotonic() + HURRY_S
                self.faults.append(HURRIED)
                self._order_all(Order("hurry"))
            if hurry_until is not None and time.monotonic() > hurry_until:
                return

    def close(self) -> None:
        """Leaves no process behind."""
        self._order_all(Order("exit"))
        for process in self._processes.values():
            if not process.names:
                process.kill()
        deadline = time.monotonic() + (0.5 if self._hurry.is_set() else HURRY_S)
        for process in self._processes.values():
            process.wait(max(deadline - time.monotonic(), 0))

    def _launch(self, process: Process, pause_s: float = 0.0) -> None:
        plan = self._plan
        process.names = [name for name, node in plan.nodes.items() if node.process == process.label]
        restarts = self._restarts[process.label]
        launch = Launch(plan.to_json(), process.names, self.token, restarts, self._epoch, pause_s)
        process.send(launch)

    def _order_all(self, order: Order) -> None:
        for process in self._processes.values():
            if process.names:
                process.send(order)

    def _gaze_has_ended(self) -> bool:
        nodes = self._plan.nodes
        sources = [
            name for name in self._plan.named("source") if nodes[name].schema.kind != "clock"
        ]
        return bool(sources) and self._ended.issuperset(sources)

    def _mind_silence(self, step_s: float) -> None:
        for label, process in self._processes.items():
            if self._epoch is None or process.finished or process.fault:
                continue
            process.silent_s += step_s
            process.busy_s = process.busy_s + step_s if process.place else 0.0
            at = f" ({process.place})" if process.place else ""
            if process.busy_s > SLOW_AFTER_S and label not in self._slow:
                self._slow.add(label)
                self._say(f"{label} is too slow, and its results are falling behind{at}")
            limit_s = max(self._hung_after_s, 0 if process.has_worked else CONNECT_WITHIN_S)
            if process.blocked and process.silent_s - step_s <= BLOCKED_AFTER_S < process.silent_s:
                self._say(
                    f"{', '.join(process.blocked)} is stuck, and gives no gaze. Check the device; "
                    f"it is restarted after {limit_s:g} s"
                )
            if process.silent_s > limit_s:
                process.fault = News("crashed", text=f"it hung for {limit_s:g} s{at}")
                process.kill()

    def _hear(self, process: Process, news: News | None) -> None:
        if self._processes.get(process.label) is not process:
            return
        if news is None:
            self._exited(process)
        elif news.what == "stuck":
            process.place, process.blocked = news.text, news.names
        elif news.what == "alive":
            process.well_s += process.silent_s if process.ready else 0.0
            process.silent_s, process.place, process.blocked = 0.0, news.text, []
            process.has_worked = True
        elif news.what == "ready":
            process.ready = True
            if self._epoch is None and all(other.ready for other in self._processes.values()):
                self._epoch = news.clock
                self._order_all(Order("start", epoch=news.clock))
                self.live.set()
                where = (
                    f"recording to {self._plan.recording}"
                    if self._plan.recording
                    else "not recording"
                )
                logger.info("%s is live, %s. Ctrl-C ends it.", self._plan.name, where)
        elif news.what == "ended":
            self._ended.update(news.names)
        elif news.what == "result":
            process.results.append(news.result)
        elif news.what == "finished":
            process.finished = True
            if news.text:
                self.digest, self.results = news.text, process.results
        else:
            process.fault = news

    def _exited(self, process: Process) -> None:
        label, fault = process.label, process.fault
        cause = fault.text if fault else process.own_cause_of_death
        refused = fault is not None and fault.what == "refused"
        nodes = [self._plan.nodes[name] for name in process.names]
        is_on = self._epoch is not None and not self._stopping
        # What they miss is lost for good, while any other node's results can be had by a replay.
        records = is_on and [node.kind for node in nodes] == ["recorder"]
        senses = is_on and any(node.role == "source" for node in nodes)
        awaits_device = senses and refused and not process.ready
        if process.well_s > FORGIVEN_AFTER_S:
            self._crashes[label] = self._kills[label] = 0
        (self._crashes if cause and not awaits_device else self._kills)[label] += 1
        cause = cause or "its process was killed"
        hopeless = self._crashes[label] >= MOST_CRASHES or self._kills[label] >= MOST_KILLS
        if process.finished or self._hurry.is_set():
            self._drop(process)
        elif (records and (refused or hopeless)) or (awaits_device and not hopeless):
            self._restart(process, RETRY_PAUSE_S)
            self._say(f"{label} is down, and is being tried again: {cause}")
        elif refused or hopeless or self._epoch is None:
            self.faults.append(f"{label}: {cause}" + "; it was stopped" * hopeless)
            self._ended.update(process.names)
            if self._epoch is not None and not self._gaze_has_ended():
                self._say(
                    f"{label} is stopped for good, and the rest go on: {cause}", process.names
                )
            self._drop(process)
        else:
            self._restart(process)
            self._say(f"{label} is being restarted: {cause}")

    def _drop(self, process: Process) -> None:
        self._ended.update(process.names)
        self._dead += process.names
        self._order_all(Order("give up", process.names))
        del self._processes[process.label]

    def _restart(self, process: Process, pause_s: float = 0.0) -> None:
        label = process.label
        self._restarts[label] += 1
        restarted = self._processes[label] = Process(label, self._inbox)
        self._launch(restarted, pause_s)
        restarted.send(Order("give up", self._dead))
        if self._stopping:
            restarted.send(Order("stop"))
        # One gathers the results, and the other numbers the trials.
        counts = any(self._plan.nodes[name].kind in ("terminal", "clock") for name in process.names)
        if counts and not self._plan.recording and self._restarts[label] == 1:
            self.faults.append(f"{label} was restarted with no recording: results may be missing")

    def _say(self, text: str, stopped: Sequence[str] = ()) -> None:
        """Through the recorder, so that it is recorded, and the terminal prints it from there."""
        up = {node.kind: name for name, node in self._plan.nodes.items() if name not in self._ended}
        is_printed = False
        if recorder := up.get("recorder"):
            process = self._processes[self._plan.nodes[recorder].process]
            process.send(Order("say", [recorder], text, list(stopped)))
            is_printed = "terminal" in up and not self._crashes[process.label]
        if not is_printed:
            logger.error("%s", text)
