"""The connection to an MQTT broker, kept up by a thread of its own."""

import asyncio
import concurrent.futures
import contextlib
import logging
import secrets
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import aiomqtt

from gazewire.sinks.mqtt_outbox import BATCH_MESSAGES, Message, Outbox
from gazewire.stream.errors import GazewireError

TIMEOUT_S = KEEPALIVE_S = 5
FIRST_RETRY_S, LONGEST_RETRY_S = 0.05, 1.0
_REFUSALS = (134, 135)  # bad user name or password; not authorised
_NEW_LOOP = asyncio.SelectorEventLoop  # the default loop on Windows cannot watch a socket
_SILENT = logging.Logger("aiomqtt", logging.CRITICAL)  # faults reach us as exceptions


class Refused(GazewireError):
    """Trying again cannot help."""


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None
    password: str | None = field(repr=False)
    login_advice: str

    def __str__(self) -> str:
        return f"the MQTT broker at {self.host}:{self.port}"

    def client(self, identifier: str, will: Message | None = None) -> aiomqtt.Client:
        return aiomqtt.Client(
            self.host,
            self.port,
            username=self.username,
            password=self.password,
            tls_context=self.tls,
            identifier=identifier,
            will=aiomqtt.Will(will.topic, will.payload, will.qos, will.retain) if will else None,
            timeout=TIMEOUT_S,
            keepalive=KEEPALIVE_S,
            max_inflight_messages=BATCH_MESSAGES,  # fewer would let rows overtake events
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            logger=_SILENT,
        )

    def explain(self, error: Exception) -> GazewireError:
        if isinstance(error, aiomqtt.MqttCodeError) and error.rc in _REFUSALS:
            return Refused(f"{self} refused the login; {self.login_advice}")
        if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
            return Refused(
                f"{self} has a certificate that cannot be trusted ({cause.verify_message}); set "
                "`ca_file` to its authority's certificate, and use the host name that it is for"
            )
        kind = "takes TLS on that port" if self.tls else "takes plain MQTT on that port"
        return GazewireError(f"{self} does not answer ({error}); check that it runs and {kind}")


def probe(broker: Broker) -> None:
    async def visit() -> None:
        async with broker.client(_identifier()):
            pass

    try:
        with asyncio.Runner(loop_factory=_NEW_LOOP) as runner:
            runner.run(visit())
    except aiomqtt.MqttError as error:
        raise broker.explain(error) from None


def _identifier() -> str:
    return f"gazewire{secrets.token_hex(7)}"  # every broker must accept 23 letters and digits


class Link:
    """`status` makes the message for a state, and `tell` informs the experimenter."""

    def __init__(
        self,
        broker: Broker,
        status: Callable[[str], Message],
        tell: Callable[[str, Literal["info", "warning", "error"]], None],
    ) -> None:
        self._broker, self._status, self._tell = broker, status, tell
        # Kept over reconnections, so that a stale connection's will cannot follow our "online".
        self._identifier = _identifier()
        self._outbox = Outbox()
        self._unconfirmed: list[Message] = []
        self._retained: dict[str, Message] = {}  # which a restarted broker may have forgotten
        self._first_try: concurrent.futures.Future[None] = concurrent.futures.Future()
        self.fault: GazewireError | None = None
        self._ending = False
        self._drops_told = 0
        self._retry_s = FIRST_RETRY_S

    def start(self) -> None:
        """Returns after the first try, and raises if the broker refused."""
        self._loop = _NEW_LOOP()
        self._loop.set_exception_handler(lambda loop, fault: None)  # aiomqtt's, on a dead socket
        self._news = asyncio.Event()
        self._task = self._loop.create_task(self._keep_connected())
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()
        self._first_try.result()

    def send(self, messages: list[Message]) -> None:
        self._outbox.put(messages)
        self._call(self._news.set)

    def finish(self, linger_s: float) -> None:
        """Deliver what is waiting, or raise after `linger_s` if a verdict or result is left."""
        self._ending = True
        self._call(self._news.set)
        self._thread.join(linger_s if self.fault else max(linger_s, TIMEOUT_S))
        self._call(self._task.cancel)
        self._thread.join(1.0)
        lane = self._outbox.vital
        lost = lane.dropped + len(lane.waiting) + sum(m.vital for m in self._unconfirmed)
        if lost:
            raise GazewireError(
                f"{lost} trial starts, verdicts and results were not delivered: "
                f"{self.fault or f'{self._broker} was too slow'}"
            )

    def _call(self, callback: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(callback)

    def _run(self) -> None:
        with (
            asyncio.Runner(loop_factory=lambda: self._loop) as runner,
            contextlib.suppress(asyncio.CancelledError),
        ):
            runner.get_loop().run_until_complete(self._task)

    async def _keep_connected(self) -> None:
        while True:
            try:
                async with self._broker.client(self._identifier, self._status("lost")) as client:
                    await self._serve(client)
                    return
            except Exception as error:  # whatever it was, a new connection is the only cure
                fault = self._broker.explain(error)
            if not self._first_try.done() and isinstance(fault, Refused):
                self._first_try.set_exception(fault)
                return
            before, self.fault = self.fault, fault
            if type(fault) is not type(before):
                self._tell(f"{fault}. Results are kept until it is back.", "warning")
            self._tried()
            await asyncio.sleep(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def _tried(self) -> None:
        if not self._first_try.done():
            self._first_try.set_result(None)

    async def _serve(self, client: aiomqtt.Client) -> None:
        """Publishes until the end, or until the connection drops, even while idle."""
        dropped = asyncio.ensure_future(anext(client.messages))  # we subscribe to nothing
        publishing = asyncio.ensure_future(self._publish_all(client))
        try:
            done, _ = await asyncio.wait((dropped, publishing), return_when="FIRST_COMPLETED")
            await (publishing if publishing in done else dropped)
        except aiomqtt.MqttError as error:
            raise ConnectionError("the connection was lost") from error
        finally:
            dropped.cancel()
            publishing.cancel()

    async def _publish_all(self, client: aiomqtt.Client) -> None:
        async def publish(messages: list[Message]) -> None:
            await asyncio.gather(
                *(client.publish(m.topic, m.payload, m.qos, m.retain) for m in messages)
            )

        await publish([self._status("online")])
        if self.fault:
            self._tell(f"{self._broker} is connected; sending what was kept", "info")
        self.fault = None
        self._tried()
        for message in self._retained.values():
            await publish([message])
        self._unconfirmed = [message for message in self._unconfirmed if message.qos]
        while True:
            self._news.clear()
            ending = self._ending  # read first: whatever was sent before it is in the outbox
            self._unconfirmed = self._unconfirmed or self._outbox.take()
            if self._unconfirmed:
                await publish(self._unconfirmed)
                self._retained.update((m.topic, m) for m in self._unconfirmed if m.retain)
                self._unconfirmed, self._retry_s = [], FIRST_RETRY_S
                continue
            if (drops := self._outbox.other.dropped) > self._drops_told:
                count, self._drops_told = drops - self._drops_told, drops
                text = f"{count} messages of rows and minor events did not fit in the backlog"
                self._tell(f"{text} for {self._broker}, and were not sent", "warning")
            if ending:
                await publish([self._status("ended")])
                return
            await self._news.wait()
