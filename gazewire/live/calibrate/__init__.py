"""Calibrating and validating a source in the browser."""

import contextlib
import logging
import os
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import msgspec

from gazewire.live.calibrate.desk import ask_running_source
from gazewire.live.calibrate.request import Outcome, Request, Station, Task
from gazewire.nodes.sources.calibration import Calibration
from gazewire.session import Session, load_session
from gazewire.session.kinds import find_kind
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.events import Notice
from gazewire.stream.lsl.config import configure
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.world import Context, Source

logger = logging.getLogger("gazewire")


def print_address(url: str) -> None:
    logger.info("Open %s on the participant's screen. Ctrl-C cancels.", url)


def open_browser(url: str) -> None:
    print_address(url)
    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # it may block


def calibrate(
    session: str | os.PathLike[str],
    node: str | None = None,
    *,
    participant: str = "",
    task: Task = "calibrate",
    points: int | None = None,
    viewer: str | None = None,
    limit_deg: float | None = None,
    on_url: Callable[[str], object] = open_browser,
) -> Outcome:
    """Serve the calibration page for a source of the session file, until a result is accepted.

    `task` may also be "validate", or "drift" for a check on one dot. A source that cannot be
    calibrated is validated. The result goes into the file that the source's `calibration` names,
    and the former one is kept beside it. If the session is running, its source is calibrated in
    place and the result is recorded. `on_url` gets the page's address, and must not block.

    Raises GazewireError if nothing was accepted, and then nothing has changed.
    """
    asked = {"task": task, "participant": participant, "points": points, "viewer": viewer}
    try:
        request = msgspec.convert(asked | {"limit_deg": limit_deg}, Request)
    except msgspec.ValidationError as error:
        raise GazewireError(f"cannot calibrate: {error}") from error
    loaded = load_session(Path(session))
    station = _station(loaded, _choose_source(loaded, node))
    outcome = ask_running_source(loaded.path, station, request, on_url)
    outcome = outcome or _calibrate_here(loaded, station, request, on_url)
    spec = loaded.nodes[station.node]
    has_setting = "calibration" in find_kind(spec.kind, loaded.folder).__struct_fields__
    if outcome.file and has_setting and "calibration" not in spec.settings:
        logger.warning(
            'later sessions use it only if you add calibration = "%s" under [nodes.%s]',
            Path(outcome.file).name,
            station.node,
        )
    return outcome


def _choose_source(session: Session, node: str | None) -> str:
    kinds = {name: find_kind(spec.kind, session.folder) for name, spec in session.nodes.items()}
    sources = [
        name
        for name, kind in kinds.items()
        if issubclass(kind, Source) and session.nodes[name].kind != "clock"
    ]
    if node is not None:
        if node not in sources:
            raise GazewireError(f"{session.path}: no source {node!r}. {suggest(node, sources)}")
        return node
    likely = [name for name in sources if hasattr(kinds[name], "calibrator")] or sources
    if len(likely) != 1:
        fault = f"choose one of {', '.join(likely)} with --node" if likely else "has no source"
        raise GazewireError(f"{session.path}: {fault}")
    return likely[0]


def _station(session: Session, node: str) -> Station:
    spec, screen = session.nodes[node], session.stage.screen
    if screen is None or screen.px_per_degree is None:
        raise GazewireError(
            f"{session.path}: calibrating measures degrees, so [screen] needs `pixels`, `mm` "
            "and `distance_mm`"
        )
    named = spec.settings.get("calibration", f"{node}.calibration")
    if not isinstance(named, str) or not named:
        raise GazewireError(f"{spec.place}: `calibration` must be a file name")
    if (file := spec.locate(named)).exists():
        Calibration.read(file)  # refuses a file that holds something else, which must stay
    return Station(node=node, kind=spec.kind, screen=screen, file=str(file))


def _calibrate_here(
    session: Session, station: Station, request: Request, on_url: Callable[[str], object]
) -> Outcome:
    configure(session.network)
    from pylsl import local_clock

    # Every running source imports this package for its desk, and few need the web server.
    from gazewire.live.calibrate.visit import READ_S, Visit

    node, spec = station.node, session.nodes[station.node]
    afresh = not Path(station.file).exists() or request.task == "calibrate"
    source = (
        spec.build(calibration=None) if afresh and "calibration" in spec.settings else spec.build()
    )
    assert isinstance(source, Source)
    clock = SessionClock(local_clock, epoch=local_clock())
    source.open(
        Context(session.name, node, session.stage, clock, network=session.network, send=_log)
    )
    in_use = getattr(source, "calibration", None)
    with (
        contextlib.closing(source),
        contextlib.closing(Visit(station, source, clock, request, in_use, live=False)) as visit,
    ):
        on_url(visit.url)
        while visit.outcome is None:
            if (items := source.read(READ_S)) is None:
                raise GazewireError(f"{node} has ended, and nothing was changed")
            for item in items:
                _log(item)
            visit.step(items)
        return visit.outcome


def _log(item: object) -> None:
    if isinstance(item, Notice) and item.level in ("warning", "error"):
        logger.warning("%s", item.text)
