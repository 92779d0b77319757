"""One process of a session. It takes orders on stdin, and winds down by itself if they cease."""

import contextlib
import faulthandler
import gc
import logging
import os
import signal
import sys
import threading
import time
from typing import BinaryIO, NoReturn

import msgspec

from gazewire.live.log import log_to_stderr
from gazewire.live.orders import Launch, News, Order, hung_after_s
from gazewire.live.runner import Runner
from gazewire.live.users_code import call_under_way, describe, place
from gazewire.replay.recording import STOPPED
from gazewire.replay.tally import Tally
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Notice, Report
from gazewire.stream.lsl.config import configure
from gazewire.stream.plan import Plan

ORPHAN_PATIENCE_S, ORPHAN_LIFE_S = 3.0, 5.0
PULSE_S = 0.5


class Worker:
    def __init__(self, orders: BinaryIO, news: BinaryIO) -> None:
        self._orders, self._news = orders, news
        self._news_lock = threading.Lock()
        self._exit, self._orphaned = threading.Event(), threading.Event()
        self._epoch: float | None = None
        self.runner: Runner | None = None

    def tell(self, news: News) -> None:
        with self._news_lock, contextlib.suppress(OSError):
            self._news.write(msgspec.json.encode(news) + b"\n")

    def work(self) -> None:
        if not (line := self._orders.readline()):
            return
        launch = msgspec.json.decode(line, type=Launch)
        time.sleep(launch.pause_s)
        plan = Plan.from_json(launch.plan)
        configure(plan.network, is_first_use=True)
        tally = Tally(plan)
        counts = any(plan.nodes[name].kind == "terminal" for name in launch.names)
        listener = tally.add if counts else lambda name, items: None
        runner = self.runner = Runner(plan, launch.names, launch.token, listener)
        if plan.recording and any(plan.nodes[name].role == "node" for name in launch.names):
            runner.on_loss = self._refuse_loss
        self._epoch = launch.epoch
        if launch.epoch is not None:
            runner.clock.epoch = launch.epoch
        threading.Thread(target=self._obey, args=[runner], daemon=True).start()
        threading.Thread(target=self._pulse, args=[runner], daemon=True).start()
        runner.open(restarted=launch.epoch is not None)
        if launch.epoch is not None:
            runner.catch_up(launch.restarts)
            self.tell(News("ready"))
        runner.listen()
        told = False
        while self._epoch is None:
            if self._exit.is_set() or self._orphaned.is_set():
                return
            runner.tick()
            if not told and not runner.consumers.unheard():
                told = True
                self.tell(News("ready", clock=runner.clock.local_clock()))
        runner.clock.epoch = self._epoch
        # Batches hold no cycles, and a full collection would stall them for tens of milliseconds.
        gc.freeze()
        gc.set_threshold(100_000)
        runner.start()
        self._run(runner, tally if counts else None)

    def _run(self, runner: Runner, tally: Tally | None) -> None:
        ended: list[str] = []
        while not runner.group.finished:
            runner.tick()
            now_ended = [name for name, p in runner.group.publishers.items() if p.ended]
            if now_ended != ended:
                ended = now_ended
                self.tell(News("ended", ended))
            if self._orphaned.is_set():
                inputs = runner.peers.inputs
                _stop_waiting(runner, [name for name in inputs if not inputs[name].link.alive])
        for result in tally.results if tally else ():  # a day's word lists are too much at once
            self.tell(News("result", result=result))
            runner.group.progress += 1
        self.tell(News("finished", text=tally.digest.hex() if tally else ""))
        # A consumer that has crashed may yet ask for what it missed.
        delivered = runner.consumers.delivered
        while not (self._exit.is_set() or (self._orphaned.is_set() and delivered())):
            runner.tick()

    def _obey(self, runner: Runner) -> None:
        for line in self._orders:
            order = msgspec.json.decode(line, type=Order)
            if order.do == "start":
                self._epoch = order.epoch
            elif order.do == "stop":
                runner.stop_sources()
            elif order.do == "give up":
                runner.give_up(order.names)
            elif order.do == "hurry":
                runner.stop_sources(in_a_hurry=True)
                _stop_waiting(runner, list(runner.peers.inputs))
            elif order.do == "say":
                notice = Notice(time=runner.clock.now(), text=order.text, level="error")
                runner.group.say(order.names[0], notice)
                if order.stopped:
                    report = Report(time=notice.time, name=STOPPED, values={"nodes": order.stopped})
                    runner.group.say(order.names[0], report)
            else:
                self._exit.set()
        runner.stop_sources()
        self._orphaned.set()
        time.sleep(ORPHAN_PATIENCE_S)
        _stop_waiting(runner, list(runner.peers.inputs))
        time.sleep(ORPHAN_LIFE_S - ORPHAN_PATIENCE_S)
        os._exit(1)

    def _pulse(self, runner: Runner) -> None:
        """A slow node goes from one call to the next, and a hung one stays in the same."""
        progress, call = 0, None
        reads: dict[str, int | None] = {}
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            while True:
                if runner.group.users_modules:
                    # Ends an orphan whose node holds the interpreter, as no Python thread could.
                    limit_s = 2 * hung_after_s() + 10
                    faulthandler.dump_traceback_later(limit_s, exit=True, file=nowhere)
                time.sleep(PULSE_S)
                stack = call_under_way(runner.group.users_modules)
                moved = progress != (progress := runner.group.progress)
                new_call = call is not (call := stack[0][0] if stack else None)
                where = place(stack) if stack and not moved else ""
                before, reads = reads, {n: r.call_under_way for n, r in runner.sources.items()}
                blocked = [
                    name for name, read in reads.items() if read and read == before.get(name)
                ]
                is_alive = (moved or new_call) and not blocked
                self.tell(News("alive" if is_alive else "stuck", blocked, where))

    def _refuse_loss(self, source: str) -> None:
        """Results with a hole in them are worse than late ones, which the recording can give."""
        text = f"it fell too far behind {source}"
        if self.runner and self.runner.group.users_modules:
            raise GazewireError(f"{text}; `gazewire replay --session` gives its results afterwards")
        raise TimeoutError(text)


def _stop_waiting(runner: Runner, inputs: list[str]) -> None:
    """Lets a sink close. A computing node would only give results that no replay gives."""
    if runner.group.sinks:
        runner.give_up(inputs)


def main() -> NoReturn:
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGTTOU", "SIGBREAK"):  # the supervisor decides
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    # A node that prints or reads must not get in the way of the supervisor's pipes.
    worker = Worker(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0))
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log_to_stderr()
    code = 0
    try:
        worker.work()
    except BaseException as error:
        logging.getLogger("gazewire").debug("a node failed", exc_info=True)
        modules = worker.runner.group.users_modules if worker.runner else ()
        if isinstance(error, GazewireError):
            worker.tell(News("refused", text=str(error)))
        else:
            worker.tell(News("crashed", text=describe(error, modules)))
        code = 1
        if worker.runner is not None:
            with contextlib.suppress(Exception):
                worker.runner.save()
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code)  # threads may be waiting inside liblsl


if __name__ == "__main__":
    main()
