"""Tries what a session needs, before a participant is waiting."""

import os
import shutil
import socket
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pylsl

from gazewire.files.output import drafts_in
from gazewire.live.firewall import firewall_advice
from gazewire.nodes.clock.source import Clock
from gazewire.nodes.similarity.node import Similarity
from gazewire.nodes.sources.lsl import MOST_CHANNELS, MOST_RATE_HZ, LslSource
from gazewire.session import Session, load_session
from gazewire.session.file import NodeSpec
from gazewire.session.settings import resolved_settings
from gazewire.session.wiring import Wiring
from gazewire.sinks.csv import CsvSink
from gazewire.sinks.dashboard.sink import Dashboard
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.lsl.config import Network, configure
from gazewire.stream.lsl.inlets import CONNECT_TIMEOUT_S, LSL_ERRORS, find_streams, visible_streams
from gazewire.stream.lsl.outlets import marker_outlet
from gazewire.stream.lsl.senders import recognise
from gazewire.stream.part import Part
from gazewire.stream.stage import Stage

SEARCH_S = 1.0
GIB_AN_HOUR = 1  # one viewer at 1,200 Hz, with a tracker's every column and the results
FEW_HOURS, TOO_FEW_HOURS = 8, 1


@dataclass(frozen=True)
class Check:
    subject: str
    status: Literal["ok", "warning", "problem"]
    text: str  # what was found and, unless it is ok, what to do


def doctor(session: str | os.PathLike[str] | None = None) -> list[Check]:
    """Check LSL and the disk, and a session's senders, devices, broker and files.

    It records nothing, and touches no camera, tracker or broker that the session does not name.
    """
    checks, loaded = [], None
    if session is not None:
        try:
            loaded = load_session(session)
        except GazewireError as error:
            checks.append(Check("session", "problem", str(error)))
    network = loaded.network if loaded else "local"
    checks.append(lsl := _attempt("LSL", lambda: _round_trip(network)))
    if advice := firewall_advice(network):
        checks.append(Check("firewall", *advice))
    viewers = 0
    if loaded:
        for name, spec in loaded.nodes.items():
            part, found = _node(name, spec, loaded)
            senders = list(_streams(name, part, network)) if lsl.status == "ok" else []
            checks += [*found, *senders, *_surroundings(name, part, loaded.stage)]
            if part and part.schema().kind == "gaze":
                viewers += len(senders) or getattr(part, "count", 1)
        checks += _wiring(loaded)
    if folder := loaded.record if loaded else Path.cwd():
        checks.append(_disk(folder, max(viewers, 1)))
    else:
        checks.append(Check("disk", "warning", "nothing is recorded; remove `record = false`"))
    return checks


def _attempt(subject: str, action: Callable[[], str]) -> Check:
    try:
        return Check(subject, "ok", action())
    except GazewireError as error:
        return Check(subject, "problem", str(error))


def _round_trip(network: Network) -> str:
    configure(network)
    others = visible_streams()  # before ours is one of them
    name, sample = f"gazewire-doctor-{uuid.uuid4().hex}", None
    try:
        outlet = marker_outlet(name)
        for info in pylsl.resolve_byprop("name", name, timeout=CONNECT_TIMEOUT_S):
            inlet = pylsl.StreamInlet(info, recover=False)
            inlet.open_stream(CONNECT_TIMEOUT_S)
            outlet.push_sample([name])
            sample, _ = inlet.pull_sample(CONNECT_TIMEOUT_S)
    except (*LSL_ERRORS, RuntimeError):
        pass
    if sample != [name]:
        raise GazewireError(
            "a stream made on this machine could not be read back. Let Python use TCP and UDP on "
            "127.0.0.1 in your firewall, VPN or antivirus program, and look at any lsl_api.cfg"
        )
    return f"a sample was sent and read back on this machine. {others}"


def _node(name: str, spec: NodeSpec, session: Session) -> tuple[Part | None, list[Check]]:
    checks = []

    def note(path: Path) -> Path:
        checks.append(Check(name, "ok", f"{path} loads"))
        return path

    try:
        part = spec.build()
        part.check(session.stage)
        resolved_settings(part, note)
    except GazewireError as error:
        text = str(error).removeprefix(f"{spec.place}: ")
        checks.append(Check(name, "problem", text + _advice_if_missing(error)))
        if "calibration" not in spec.settings and spec.kind != "webcam":
            return None, checks
        try:
            part = spec.build(calibration=None)  # the device is still worth trying
        except GazewireError:
            return None, checks
    if probe := getattr(part, "probe", None):
        checks.append(_attempt(name, probe))
    return part, checks


def _advice_if_missing(error: BaseException | None) -> str:
    while error and not isinstance(error, FileNotFoundError):
        error = error.__cause__
    return "; make it first, or correct its path, which leads from the session file" * bool(error)


def _surroundings(name: str, part: Part | None, stage: Stage) -> Iterator[Check]:
    """What a node would meet only once the session is under way."""
    if isinstance(part, Dashboard):
        yield from _stimuli(stage)
        if port := part.port:
            yield _attempt(name, lambda: _free_port(port))
    elif isinstance(part, CsvSink):
        yield _attempt(name, lambda: f"{part.path} has {_free_gib(part.path, 'path'):.1f} GiB free")
    elif isinstance(part, Similarity):
        known = part.model.contents.references
        for stimulus in stage.stimuli:
            if stimulus not in known:
                text = f"the model does not know {stimulus!r}, so it will not be scored."
                yield Check(name, "warning", f"{text} {suggest(stimulus, known)}")


def _stimuli(stage: Stage) -> Iterator[Check]:
    from gazewire.sinks.dashboard.stimuli import Stimuli

    for name, stimulus in stage.stimuli.items():
        if stimulus.file:
            alone = Stimuli(Stage(stage.screen, {name: stimulus}, stage.fps))
            if problem := alone[name].problem:
                yield Check("stimuli", "problem", f"{problem}; see `file` under [stimuli.{name}]")
            elif alone.warnings:
                yield Check("stimuli", "warning", "; ".join(alone.warnings))
            else:
                yield Check(
                    "stimuli", "ok", f"{stimulus.file} will be shown as a {alone[name].kind}"
                )


def _free_port(port: int) -> str:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise GazewireError(
            f"port {port} is in use or not allowed; end the program that has it, or remove `port`"
        ) from error
    return f"port {port} is free"


def _wiring(session: Session) -> Iterator[Check]:
    """Silent if a node does not load, as that has been reported."""
    try:
        for spec in session.nodes.values():
            spec.build()
    except GazewireError:
        return

    try:
        wiring = Wiring(session, only=())
        count = len(wiring.plan().nodes)
    except GazewireError as error:
        yield Check("session", "problem", str(error))
        return
    yield from (Check("stimuli", "warning", text) for text in wiring.misfits())
    yield Check("session", "ok", f"its {count} nodes fit together")


def _streams(node: str, part: Part | None, network: Network) -> Iterator[Check]:
    """Only descriptions are fetched: a sender that waits for a listener must go on waiting."""
    elsewhere = ' For streams of other machines, set network = "lab".' * (network == "local")
    if isinstance(part, LslSource):
        found = find_streams(part.stream, SEARCH_S)
        if "*" in part.stream or "?" in part.stream:
            found = [i for i in found if i.channel_count() > 1 and "gazewire." not in i.type()]
        for info in found:
            yield _sender(node, part, info)
        if not found:
            text = f"no stream is named {part.stream!r}; start the tracker's LSL program."
            yield Check(node, "problem", f"{text} {visible_streams()}{elsewhere}")
    elif isinstance(part, Clock) and part.markers:
        given = [part.markers] if isinstance(part.markers, str) else part.markers
        for stream in dict.fromkeys(given.values() if isinstance(given, dict) else given):
            if find_streams(stream, SEARCH_S):
                yield Check(node, "ok", f"{stream!r} will be read as markers")
            else:
                text = f"no stream is named {stream!r} yet; no trial starts until it is there."
                yield Check(node, "warning", f"{text} {visible_streams()}{elsewhere}")


def _sender(node: str, source: LslSource, info: pylsl.StreamInfo) -> Check:
    def read() -> str:
        if info.channel_count() > MOST_CHANNELS or info.nominal_srate() > MOST_RATE_HZ:
            raise GazewireError(
                f"{info.name()!r} is past the limits of {MOST_CHANNELS} channels and "
                f"{MOST_RATE_HZ:,} Hz"
            )
        try:
            xml = pylsl.StreamInlet(info, max_buflen=1).info(CONNECT_TIMEOUT_S).as_xml()
        except LSL_ERRORS as error:
            raise GazewireError(
                f"{info.name()!r} does not answer; allow its program in the firewall of "
                f"{info.hostname()}"
            ) from error
        layout = recognise(xml, x=source.x, y=source.y, units=source.units)
        return f"{info.name()!r} will be read as: {layout.description}"

    return _attempt(node, read)


def _disk(folder: Path, viewers: int) -> Check:
    try:
        free_gib = _free_gib(folder, "record")
    except GazewireError as error:
        return Check("disk", "problem", str(error))
    hours = free_gib / (GIB_AN_HOUR * viewers)
    text = (
        f"{folder} has {free_gib:.1f} GiB free, room for about {hours:.1f} hours of {viewers} "
        f"viewer{'s' * (viewers > 1)} at 1,200 Hz"
    )
    if hours >= FEW_HOURS:
        return Check("disk", "ok", text)
    advice = f"{text}; free some space, or name another folder in `record`"
    return Check("disk", "problem" if hours < TOO_FEW_HOURS else "warning", advice)


def _free_gib(folder: Path, setting: str) -> float:
    """Raises GazewireError unless a file can be written where the folder is, or will be made."""
    # None of them exists on a Windows drive that is not plugged in.
    nearest = next(filter(os.path.lexists, (folder, *folder.parents)), folder)
    try:
        with drafts_in(nearest):
            return shutil.disk_usage(nearest).free / 2**30
    except OSError as error:
        raise GazewireError(
            f"{folder}: cannot be written: {error.strerror}; name another folder in `{setting}`"
        ) from error
