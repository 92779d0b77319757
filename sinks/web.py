"""A guarded web server in a thread of its own, for the dashboard and the calibration page.

It serves one folder of pages, the shared files under /shared/, and the clock that pages measure
theirs against. Any web site that the experimenter visits can send requests to this machine, so
every request must name this server in `Host` and come from one of its own pages.
"""

import asyncio
import ipaddress
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import WSCloseCode, web
from aiohttp.typedefs import Handler

from gazewire.stream.errors import GazewireError

SHARED = Path(__file__).parent / "static"
MOST_MESSAGE_BYTES = 16 * 2**20
PING_EVERY_S = 20.0  # notices a machine that has dropped off the network
CLOSING_S = 0.5  # how long a frozen page may hold up the end
# Stated here because Windows takes types from its registry, which often has JavaScript wrong.
TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",  # with the above, unlocks precise timers
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class WebServer:
    """Add routes to `app`, then `start`. `pages/NAME.html` is served as /NAME, index.html as /.

    `clock` is what pages measure against. With a `token`, other machines may connect, and everyone
    needs it; `private_url` carries it.
    """

    def __init__(
        self, pages: Path, clock: Callable[[], float], port: int = 0, token: str = ""
    ) -> None:
        self.port, self._clock = port, clock
        self._token = token
        self.connections: set[web.WebSocketResponse] = set()
        self.app = web.Application(middlewares=[self._guard])
        self.app.on_response_prepare.append(_add_headers)
        self.app.on_shutdown.append(self._close_sockets)
        self.app.router.add_get("/clock", self._tell_time)
        for prefix, folder in (("/", pages), ("/shared/", SHARED)):
            for file in folder.iterdir():
                if file.suffix in TYPES:
                    name = file.name.removesuffix("index.html").removesuffix(".html")
                    self.app.router.add_get(prefix + name, _serving(file))

    @property
    def url(self) -> str:
        """The address, which is safe to record."""
        return f"http://{socket.gethostname() if self._token else '127.0.0.1'}:{self.port}/"

    @property
    def private_url(self) -> str:
        """The address with the token, if there is one."""
        return self.url + self.token_query

    @property
    def token_query(self) -> str:
        return f"?token={self._token}" if self._token else ""

    def start(self) -> None:
        """Listen, or raise GazewireError. Handlers run in `loop`, in the server's thread."""
        try:
            listener = socket.create_server(("" if self._token else "127.0.0.1", self.port))
        except OSError as error:
            cause = (error.strerror or str(error)).partition(" (while")[0]
            raise GazewireError(
                f"cannot listen on port {self.port}: {cause}; choose another `port`, "
                "or 0 for any free one"
            ) from error
        self.port = listener.getsockname()[1]
        # Windows' default loop stops listening if one connection is reset before it is accepted.
        self.loop = asyncio.SelectorEventLoop()
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=CLOSING_S)
        self._thread = threading.Thread(target=self.loop.run_forever, name="web", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(listener), self.loop).result()

    def stop(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    @asynccontextmanager
    async def websocket(self, request: web.Request) -> AsyncIterator[web.WebSocketResponse]:
        """Accept a WebSocket that `stop` will close. A page that vanishes raises no error."""
        link = web.WebSocketResponse(
            timeout=CLOSING_S,
            heartbeat=PING_EVERY_S,
            compress=False,
            max_msg_size=MOST_MESSAGE_BYTES,
        )
        await link.prepare(request)
        self.connections.add(link)
        try:
            yield link
        except ConnectionError:
            pass
        finally:
            self.connections.discard(link)

    async def _listen(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    async def _close_sockets(self, app: web.Application) -> None:
        closing = [
            link.close(code=WSCloseCode.GOING_AWAY, drain=False) for link in self.connections
        ]
        await asyncio.gather(*closing, return_exceptions=True)

    async def _tell_time(self, request: web.Request) -> web.StreamResponse:
        async with self.websocket(request) as link:
            async for _ in link:
                await link.send_str(repr(self._clock()))
        return link

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if not self._is_own(host):
            raise web.HTTPForbidden(text="This server does not answer to that host name.")
        if request.headers.get("Origin", f"http://{host}").lower() != f"http://{host}":
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        cookie = f"gazewire-{self.port}"
        if not self._token or self._is_token(request.cookies.get(cookie, "")):
            return await handler(request)
        if not self._is_token(request.query.get("token", "")):
            raise web.HTTPForbidden(text="Open the link with the token that gazewire printed.")
        response = await handler(request)
        if not response.prepared:
            response.set_cookie(cookie, self._token, httponly=True, samesite="Strict")
        return response

    def _is_token(self, offered: str) -> bool:
        return offered.isascii() and secrets.compare_digest(offered, self._token)

    def _is_own(self, host: str) -> bool:
        """Any port will do, since an SSH tunnel changes it."""
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if name in ("127.0.0.1", "localhost", "[::1]"):
            return True
        if not self._token:
            return False
        try:
            ipaddress.ip_address(name.strip("[]"))  # no other site can stand behind a number
        except ValueError:
            own = socket.gethostname().lower()
            return name in (own, f"{own}.local") or name == socket.getfqdn().lower()
        return True


def _serving(file: Path) -> Handler:
    async def serve(request: web.Request) -> web.Response:
        return web.Response(
            body=file.read_bytes(), content_type=TYPES[file.suffix], charset="utf-8"
        )

    return serve


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
