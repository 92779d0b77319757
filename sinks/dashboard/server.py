"""The dashboard's routes: a WebSocket for each kind of page, and the stimuli."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from gazewire.sinks.dashboard import messages
from gazewire.sinks.dashboard.board import Board
from gazewire.sinks.dashboard.booths import Booth, Booths
from gazewire.sinks.dashboard.desk import Desk
from gazewire.sinks.dashboard.view import View
from gazewire.sinks.web import WebServer
from gazewire.stream.errors import GazewireError

PAGES = Path(__file__).parent / "pages"
LOOK_EVERY_S = 0.003


class _OneFile(web.FileResponse):
    """Never a neighbour ending in .gz or .br, which aiohttp would prefer."""

    async def prepare(self, request: web.BaseRequest) -> Any:
        headers = request.headers.copy()
        headers["Accept-Encoding"] = "identity"
        return await super().prepare(request.clone(headers=headers))


class DashboardServer(WebServer):
    def __init__(self, board: Board, booths: Booths, desk: Desk, token: str) -> None:
        context = board.context
        super().__init__(PAGES, context.clock.local_clock, token=token)
        self._board, self._booths, self._desk = board, booths, desk
        scorer = board.drawn.get("similarity")
        self._model = context.wires[scorer].describe() if scorer else {}
        self.app.router.add_get("/link/dashboard", self._dashboard)
        self.app.router.add_get("/link/participant", self._participant)
        self.app.router.add_get(r"/stimulus/{number:[0-9]{1,6}}", self._stimulus)

    def _session(self) -> dict[str, Any]:
        board = self._board
        context, stage = board.context, board.context.stage
        stimuli = [stage.first_stimulus, *stage.stimuli, *self._model.get("references", ())]
        scorer = context.wires.get(board.drawn.get("similarity", ""))
        return {
            "name": context.session,
            "own_name": context.name,
            "file": str(context.recording or ""),
            "screen": stage.screen and stage.screen.pixels,
            "stimuli": list(dict.fromkeys(filter(None, stimuli))),
            "mice": board.mice,
            "has_words": "words" in board.drawn,
            "classes": self._model.get("classes", []),
            "bounds": self._model.get("bounds"),
            "columns": scorer.schema.columns if scorer else [],
            "nodes": [
                {"name": name, "kind": w.kind, "gives": w.schema.kind, "inputs": w.inputs}
                for name, w in context.wires.items()
            ],
            "link_base": self.url if self.token_query else "",
            "token_query": self.token_query,
        }

    async def _stimulus(self, request: web.Request) -> web.StreamResponse:
        files, number = self._booths.stimuli.files, int(request.match_info["number"])
        if number >= len(files):
            raise web.HTTPNotFound
        return _OneFile(files[number])

    async def _dashboard(self, request: web.Request) -> web.StreamResponse:
        view = View(self._board, self._booths, self._session(), self._model)
        async with self.websocket(request) as link:
            asked = asyncio.Queue[str](1)
            answering = asyncio.create_task(_answer(link, view, asked))
            try:
                async for message in _decoded(link, messages.FromDashboard):
                    if not isinstance(message, messages.Next):
                        await self._obey(link, message)
                    elif not asked.full():
                        asked.put_nowait(message.focus)
            finally:
                answering.cancel()
        return link

    async def _obey(
        self, link: web.WebSocketResponse, message: messages.Command | messages.Play
    ) -> None:
        playback = self._board.context.playback
        if isinstance(message, messages.Command):
            try:
                self._desk.command(message)
            except GazewireError as error:
                await _send(link, {"refusal": str(error)})
        elif playback is not None:
            if message.paused is not None:
                playback.paused = message.paused
            if message.speed is not None:
                playback.speed = message.speed
            if message.seek_s is not None:
                playback.seek(min(max(message.seek_s, playback.span_s[0]), playback.span_s[1]))

    async def _participant(self, request: web.Request) -> web.StreamResponse:
        async with self.websocket(request) as link:
            orders = asyncio.Queue[dict[str, Any]]()
            booth = Booth(request.query.get("viewer", ""), orders.put_nowait)
            telling = asyncio.create_task(_tell(link, orders))
            try:
                self._booths.enter(booth)
                async for message in _decoded(link, messages.FromParticipant):
                    try:
                        self._booths.report(booth, message)
                    except GazewireError as error:
                        self._board.say("warning", str(error), booth.viewer)
            finally:
                telling.cancel()
                self._booths.leave(booth)
        return link


async def _send(link: web.WebSocketResponse, message: dict[str, Any]) -> None:
    await link.send_str(msgspec.json.encode(message).decode())


async def _decoded(link: web.WebSocketResponse, kinds: Any) -> AsyncIterator[Any]:
    decoder = msgspec.json.Decoder(kinds)
    async for message in link:
        if message.type is not WSMsgType.TEXT:
            break
        try:
            yield decoder.decode(message.data)
        except (msgspec.DecodeError, RecursionError):
            break
    await link.close(code=WSCloseCode.UNSUPPORTED_DATA)


async def _answer(link: web.WebSocketResponse, view: View, asked: asyncio.Queue[str]) -> None:
    with contextlib.suppress(ConnectionError):
        while True:
            focus = await asked.get()
            while not view.has_news(focus):
                await asyncio.sleep(LOOK_EVERY_S)
            await _send(link, view.update(focus))


async def _tell(link: web.WebSocketResponse, orders: asyncio.Queue[dict[str, Any]]) -> None:
    with contextlib.suppress(ConnectionError):
        while True:
            await _send(link, await orders.get())
