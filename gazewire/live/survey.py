"""Looks at the nodes of a session that have already been started by hand."""

import contextlib
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from xml.etree import ElementTree

import pylsl

from gazewire.stream.errors import GazewireError
from gazewire.stream.lsl.inlets import LSL_ERRORS, find_streams, open_inlet, pull_texts
from gazewire.stream.plan import Plan
from gazewire.stream.wire import ERA, EVENTS_TYPE, Status, decode_message

TOKEN = "by-hand"
SEARCH_S = 0.6
STATUS_WITHIN_S = 15.0  # a node that is still loading, or busy, is slow to give one


class Running(NamedTuple):
    name: str
    host: str
    plan: Plan
    status: Status


def survey(session: str) -> dict[str, Running]:
    found = [
        info
        for info in find_streams(f"{session}/*/events", SEARCH_S)
        if info.type() == EVENTS_TYPE and info.source_id().startswith(f"{TOKEN}:")
    ]
    with ThreadPoolExecutor(32) as pool:
        return {node.name: node for node in pool.map(_visit, found) if node}


def check_agreement(fingerprint: str, node: Running) -> None:
    if node.plan.fingerprint != fingerprint:
        raise GazewireError(
            f"{node.name} on {node.host} runs a session of this name from a different file; give "
            "every machine the same file, or give the sessions different names"
        )


def era_after_restart(running: Mapping[str, Running], names: Collection[str]) -> int | None:
    """None if no running node has heard these before. Refuses what cannot join."""
    receipts = []
    for node in running.values():
        if node.status.ended:
            continue
        if node.name in names:
            raise GazewireError(f"{node.name} is already running, on {node.host}")
        for name in node.status.receipts.keys() & names:
            receipts.append(node.status.receipts[name])
            if receipts[-1].ended:
                raise GazewireError(
                    f"{node.name} on {node.host} still runs in a session in which {name} has "
                    "ended; end that session's nodes first"
                )
    counts = [count for receipt in receipts for count in receipt.counts.values()]
    return max(counts, default=0) // ERA + 1 if receipts else None


def _visit(info: pylsl.StreamInfo) -> Running | None:
    with contextlib.suppress(*LSL_ERRORS):
        inlet = open_inlet(info, 1000)
        ours = ElementTree.fromstring(inlet.info().as_xml())
        deadline = time.monotonic() + STATUS_WITHIN_S
        while time.monotonic() < deadline:
            for text, _ in pull_texts(inlet, 0.1):
                if isinstance(status := decode_message(text), Status):
                    name = ours.findtext("desc/gazewire/node", "")
                    plan = Plan.from_json(ours.findtext("desc/gazewire/session", ""))
                    return Running(name, info.hostname(), plan, status)
    return None
