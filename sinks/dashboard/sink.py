"""The `dashboard` sink."""

import secrets
import sys
import threading
import time
import webbrowser
from collections.abc import Sequence
from typing import Annotated, ClassVar
from urllib.parse import quote

import msgspec

from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item
from gazewire.stream.world import Context, Sink

USUAL_PORT = 8750
LAST_LOOK_S = 0.2  # lets open tabs fetch the final results


class Dashboard(Sink):
    """Shows the session in a browser, runs its trials, and serves the participants' pages.

    Without `port` it takes 8750, or any free one if that is busy. With `lab`, other machines may
    connect, using a token that is printed but never recorded.
    """

    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] | None = None
    browser: bool = msgspec.field(default=False, name="open")  # opens it in the default browser
    lab: bool = False
    self_paced: str | None = None  # a viewer who starts their own trials, as a mouse viewer may

    takes_sources: ClassVar[bool] = True
    sends_markers: ClassVar[bool] = True
    pause_s: ClassVar[float] = 0.004

    @property
    def url(self) -> str:
        """Where this machine finds the dashboard, once it is open."""
        return f"http://127.0.0.1:{self._server.port}/{self._server.token_query}"

    def open(self, context: Context) -> None:
        # Every process of a session reads these settings, but only this one needs aiohttp.
        from gazewire.sinks.dashboard.board import Board
        from gazewire.sinks.dashboard.booths import Booths
        from gazewire.sinks.dashboard.desk import Desk
        from gazewire.sinks.dashboard.handover import Handover
        from gazewire.sinks.dashboard.outlets import Outlets
        from gazewire.sinks.dashboard.server import DashboardServer
        from gazewire.sinks.dashboard.stimuli import Stimuli

        board = self._board = Board(context)
        stimuli, self._outlets = Stimuli(context.stage), Outlets(context, board.mice)
        handover = self._handover = Handover(context)
        self._booths = Booths(board, stimuli, self._outlets, handover, self.self_paced)
        desk = Desk(board, self._booths, self._outlets)
        token = (handover.kept.token or secrets.token_urlsafe(18)) if self.lab else ""
        self._server = DashboardServer(board, self._booths, desk, token)
        try:
            self._listen(handover.kept.port)
        except GazewireError:
            handover.close()
            raise
        has_moved = self._server.port != handover.kept.port
        handover.keep(port=self._server.port, token=token)
        self._announce(context)
        if self.browser and has_moved:  # or a new tab would cover a participant's page
            threading.Thread(target=self._open_browser, daemon=True).start()  # it may block

    def write(self, node: str, items: Sequence[Item]) -> None:
        self._board.write(node, items)

    def rewind(self) -> None:
        with self._board.lock:
            self._board.clear()

    def tick(self) -> None:
        self._server.loop.call_soon_threadsafe(self._tick)

    def close(self) -> None:
        self._board.ended = True
        if self._server.connections:
            time.sleep(LAST_LOOK_S)
        self._server.stop()
        self._handover.close()

    def _listen(self, former_port: int | None) -> None:
        usual = USUAL_PORT if self.port is None else self.port
        self._server.port = self.port or former_port or usual
        try:
            self._server.start()
        except GazewireError:
            if self.port:
                raise
            self._server.port = 0
            self._server.start()

    def _tick(self) -> None:
        self._board.tick()
        self._outlets.flush()
        self._booths.tick()

    def _announce(self, context: Context) -> None:
        server = self._server
        self._board.say("info", f"The dashboard is at {server.url}")
        if self.lab:
            print(f"Open it with its token: {server.private_url}", file=sys.stderr, flush=True)
        elif context.playback is None:
            for mouse in self._board.mice:
                self._board.say("info", f"Join in with the mouse at {self._page_of(mouse)}")
            if self.self_paced and self.self_paced not in self._board.mice:
                self._board.say("info", f"Take part at {self._page_of(self.self_paced)}")
        for warning in self._booths.stimuli.warnings:
            self._board.say("warning", warning)

    def _page_of(self, viewer: str) -> str:
        token = self._server.token_query.replace("?", "&")
        page = f"participant?viewer={quote(viewer, safe='')}{token}"
        return f"http://127.0.0.1:{self._server.port}/{page}"

    def _open_browser(self) -> None:
        webbrowser.open(self.url)
        if self.self_paced and self._board.context.playback is None:
            webbrowser.open(self._page_of(self.self_paced))
