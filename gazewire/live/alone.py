"""Nodes started by hand, with no supervisor, as when a session is spread over machines."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from gazewire.live.history import HistoryServer, history, own_addresses
from gazewire.live.orders import HURRIED, HURRY_S
from gazewire.live.runner import Runner
from gazewire.live.survey import TOKEN, check_agreement, era_after_restart, survey
from gazewire.live.timekeeper import Timekeeper
from gazewire.replay.tally import Tally
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Notice
from gazewire.stream.plan import Plan

HOLD_S = 5.0
ABSENT_S = 10.0  # after Ctrl-C, how long a node that cannot be heard is waited for

logger = logging.getLogger("gazewire")


def run_alone(
    plan: Plan, names: Collection[str], stop: threading.Event, hurry: threading.Event
) -> tuple[str, list[dict[str, Any]], list[str]]:
    """Returns the digest and results of what these nodes gave or heard, and any faults."""
    tally = Tally(plan)
    prints = not any(plan.nodes[name].kind == "terminal" for name in names)

    def listen(name: str, items: list[Item]) -> None:
        tally.add(name, items)
        for item in items if prints and name in names else ():
            if isinstance(item, Notice):
                level = logging.INFO if item.level in ("info", "note") else logging.WARNING
                logger.log(level, "%s: %s", item.viewer or name, item.text)

    running = survey(plan.name)
    try:
        for node in running.values():
            check_agreement(plan.fingerprint, node)
        era = era_after_restart(running, names)
    except GazewireError:
        if plan.recording:
            Path(plan.recording).unlink()  # it holds nothing
        raise
    with contextlib.ExitStack() as stack:
        recorder = next((node for node in running.values() if node.plan.recording), None)
        # Fetched before our streams reappear, and deleted once we have caught up.
        fetched = stack.enter_context(contextlib.ExitStack())
        so_far = fetched.enter_context(history(recorder if era else None))
        server = None
        if plan.recording and plan.network == "lab":
            server = stack.enter_context(contextlib.closing(HistoryServer(Path(plan.recording))))
            plan.history_port = server.server_address[1]
        runner = stack.enter_context(contextlib.closing(Runner(plan, names, TOKEN, listen)))
        for publisher in runner.group.publishers.values() if plan.network == "lab" else ():
            publisher.addresses = own_addresses()
        share = _Share(runner, stop, hurry)
        if server:
            server.allowed = share.addresses_of_absent
        try:
            runner.open(restarted=era is not None)
            if share.connect(era, so_far):
                fetched.close()
                share.run()
                share.hand_over()
        except BaseException:
            runner.save()
            raise
    return tally.digest.hex(), list(tally.results), share.faults


class _Share:
    """Does for one process what the supervisor would, knowing only what it hears over LSL."""

    def __init__(self, runner: Runner, stop: threading.Event, hurry: threading.Event) -> None:
        self._runner, self._stop, self._hurry = runner, stop, hurry
        plan, self._names = runner.plan, list(runner.group.parts)
        self._consumers = {c for name in self._names for c in plan.consumers(name)} - {*self._names}
        keeps_time = plan.network == "local" or plan.timekeeper in self._names
        link = None if keeps_time else runner.peers.links[plan.timekeeper]
        self._timekeeper = Timekeeper(runner.clock, link)
        self._absent: set[str] = set()
        self._heard_at = dict.fromkeys(runner.peers.links, time.monotonic())
        self._stopped_at = self._hurried_at = math.inf
        self.faults: list[str] = []

    def connect(self, era: int | None, recording: str | None) -> bool:
        """Start the nodes, unless Ctrl-C comes before the session's time is known."""
        runner = self._runner
        if era is None:
            runner.listen()
        if not self._learn_the_time():
            return False
        if era is not None:
            self._catch_up(era, recording)
            runner.listen()
        hold_until = time.monotonic() + HOLD_S
        while (
            runner.consumers.unheard() and time.monotonic() < hold_until and not self._stop.is_set()
        ):
            self._tick()
        if missing := runner.consumers.unheard():
            logger.warning("not listening yet: %s. Rows are kept for them", _listed(missing))
        if (
            era is None and runner.consumers.earlier_era() is not None
        ):  # its rows would pass for repeats
            raise GazewireError("the running nodes answered too late; give the command again")
        runner.clock.began = runner.clock.now()
        runner.start()
        logger.info("%s: live. Ctrl-C ends it.", ", ".join(self._names))
        return True

    def run(self) -> None:
        """Ctrl-C ends the sources here. Other nodes stay for as long as their inputs go on."""
        runner, told = self._runner, False
        while not runner.group.finished:
            self._tick()
            if offset := self._timekeeper.report():
                self._say(offset, "info")
            self._report_absences()
            if self._gaze_has_ended():
                runner.stop_sources()
            if not self._stop.is_set():
                continue
            runner.stop_sources(in_a_hurry=self._hurry.is_set())
            if time.monotonic() > self._hurried_at + HURRY_S:
                self.faults.append(HURRIED)
                return
            inputs = runner.peers.inputs
            awaited = {name for name in inputs if not inputs[name].ended} - runner.peers.dead
            if lost := set(filter(self._is_past_waiting_for, awaited)):
                if cut_off := [name for name in lost if runner.peers.links[name].connections]:
                    self.faults.append(f"ended without the last rows of {_listed(cut_off)}")
                runner.give_up(lost)
            elif awaited and not told and time.monotonic() > self._stopped_at + 1:
                told = True
                logger.info("staying for %s to end; Ctrl-C again leaves now", _listed(awaited))

    def hand_over(self) -> None:
        """Stay until every consumer has all, also one that has yet to be started."""
        tell_at = time.monotonic() + HOLD_S
        while owed := self._owed():
            if all(map(self._is_past_waiting_for, owed)):
                text = f"{_listed(owed)} did not confirm having the last rows"
                recorded = all(self._runner.plan.nodes[name].kind != "recorder" for name in owed)
                (logger.warning if recorded else self.faults.append)(text)
                break
            if time.monotonic() > tell_at:
                tell_at = math.inf
                logger.warning("keeping the last rows for %s; Ctrl-C gives up", _listed(owed))
            self._tick()
        # Our own last receipts must get out too, or an input would wait for them.
        leave_at, inputs = time.monotonic() + 1, self._runner.peers.inputs.values()
        while time.monotonic() < leave_at and any(entry.link.alive for entry in inputs):
            self._tick()

    def _gaze_has_ended(self) -> bool:
        plan, peers, own = self._runner.plan, self._runner.peers, self._runner.group.publishers
        sources = [name for name in plan.named("source") if plan.nodes[name].kind != "clock"]
        return bool(sources) and all(
            own[name].ended if name in own else name in peers.links and peers.state(name) == "ended"
            for name in sources
        )

    def addresses_of_absent(self) -> set[str]:
        """Where a node of the session ran that may be restarting now."""
        links = self._runner.peers.links.values()
        absent = (link.last_status for link in links if link.last_status and not link.alive)
        return {address for status in absent for address in status.addresses}

    def _learn_the_time(self) -> bool:
        tell_at = time.monotonic() + HOLD_S
        while not self._timekeeper.is_known:
            if self._stop.is_set():
                return False
            self._tick()
            if time.monotonic() > tell_at:
                tell_at = math.inf
                logger.warning("waiting for %s, which keeps the time", self._runner.plan.timekeeper)
        return True

    def _catch_up(self, era: int, recording: str | None) -> None:
        plan = self._runner.plan
        if recording is None:
            logger.warning("rejoining without the recording so far; the trial under way is partial")
        own, plan.recording = plan.recording, recording
        self._runner.catch_up(era)
        plan.recording = own

    def _owed(self) -> set[str]:
        runner, owed = self._runner, set()
        for consumer in self._consumers:
            status = runner.peers.links[consumer].last_status  # also of one that has since left
            for name in set(self._names).intersection(runner.plan.nodes[consumer].inputs):
                receipt = status.receipts.get(name) if status else None
                if not (status and status.ended) and not (receipt and receipt.ended):
                    owed.add(consumer)
        return owed

    def _is_past_waiting_for(self, name: str) -> bool:
        since = max(self._heard_at[name], self._stopped_at)
        return self._hurry.is_set() or time.monotonic() > since + ABSENT_S

    def _tick(self) -> None:
        self._runner.tick()
        now = time.monotonic()
        if self._stop.is_set():
            self._stopped_at = min(self._stopped_at, now)
        if self._hurry.is_set():
            self._hurried_at = min(self._hurried_at, now)
        for name, link in self._runner.peers.links.items():
            if link.alive:
                self._heard_at[name] = now
        self._timekeeper.follow()

    def _report_absences(self) -> None:
        peers = self._runner.peers
        absent = {
            name
            for name in (*peers.inputs, *self._consumers)
            if peers.state(name) == "down" and not peers.links[name].alive
        }
        if gone := absent - self._absent:
            self._say(f"cannot hear {_listed(gone)}; is its network or process down?", "warning")
        if back := self._absent - absent:
            self._say(f"hears {_listed(back)} again", "info")
        self._absent = absent

    def _say(self, text: str, level: Literal["info", "warning"]) -> None:
        """Through a source or a sink, so that it is recorded; a node's output must replay."""
        runner = self._runner
        group = runner.group
        if name := next((n for n in group.contexts if not group.publishers[n].ended), None):
            group.say(name, Notice(time=runner.clock.now(), text=text, level=level))
        else:
            logger.log(logging.INFO if level == "info" else logging.WARNING, "%s", text)


def _listed(names: Collection[str]) -> str:
    return ", ".join(sorted(names))
