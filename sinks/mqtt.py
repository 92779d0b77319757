"""Results to an MQTT broker. docs/outputs.md describes the topics and messages."""

import ipaddress
import os
import ssl
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import SplitResult, quote, unquote, urlsplit

import msgspec

from gazewire.sinks.labels import Labelled, Labeller
from gazewire.sinks.mqtt_link import Broker, Link, probe
from gazewire.sinks.mqtt_outbox import Message
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import FOUND_PARTIAL, Item, Notice
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Stage
from gazewire.stream.world import Context, Sink

MOST_ROWS_A_MESSAGE = 1000
PORTS = {"mqtt": 1883, "mqtts": 8883}
# A start replaces the retained verdict, so that a late subscriber never gets the last person's.
RETAINED = ("start", "verdict", "result")
VITAL = (*RETAINED, FOUND_PARTIAL)


class MqttSink(Sink):
    """Publishes to `gazewire/<session>/<node>/<viewer>`, and outlasts the broker's outages."""

    url: str
    format: Literal["msgpack", "json"] = "msgpack"
    username: str | None = None
    password_env: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_]\w*$")] = "GAZEWIRE_MQTT_PASSWORD"
    password_without_tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    linger_s: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 10.0

    pause_s: ClassVar[float] = 0.005

    def check(self, stage: Stage) -> None:
        self._address()

    def probe(self) -> str:
        """Connect and leave again, or raise GazewireError saying what to do."""
        probe(self._broker())
        return f"the broker at {self.url} accepts a connection"

    def open(self, context: Context) -> None:
        """Refuses a wrong password or certificate, but waits for a broker that is only absent."""
        self._root = f"gazewire/{_level(context.session)}"
        self._encode = (msgspec.json if self.format == "json" else msgspec.msgpack).encode
        self._labellers: dict[str, Labeller] = defaultdict(Labeller)

        def status(state: str) -> Message:
            payload = self._encode({"type": "status", "state": state})
            return Message(f"{self._root}/status", payload, qos=1, retain=True)

        def tell(text: str, level: Literal["info", "warning", "error"]) -> None:
            context.send(Notice(time=context.clock.now(), text=text, level=level))

        self._link = Link(self._broker(), status, tell)
        self._link.start()

    def write(self, node: str, items: Sequence[Item]) -> None:
        self._send(node, self._labellers[node].label(items))

    def fault(self) -> str:
        return str(self._link.fault or "")

    def rewind(self) -> None:
        self._labellers.clear()

    def close(self) -> None:
        for node, labeller in self._labellers.items():
            self._send(node, labeller.finish())
        self._link.finish(self.linger_s)

    def _send(self, node: str, labelled: Iterable[Labelled]) -> None:
        messages = []
        for label, body in labelled:
            topic = f"{self._root}/{_level(node)}/{_level(label.viewer)}"
            head: dict[str, Any] = {"type": "rows", "node": node, **label._asdict()}
            if isinstance(body, Rows):
                for start in range(0, len(body), MOST_ROWS_A_MESSAGE):
                    *columns, time = body.data[start : start + MOST_ROWS_A_MESSAGE].T.tolist()
                    values = dict(zip(body.schema.columns, columns, strict=True))
                    payload = self._encode(head | {"time": time, "values": values})
                    messages.append(Message(topic, payload))
            else:
                payload = self._encode(head | body._asdict())
                retain, vital = body.type in RETAINED, body.type in VITAL
                messages.append(Message(topic, payload, qos=1, retain=retain, vital=vital))
        if messages:
            self._link.send(messages)

    def _address(self) -> tuple[SplitResult, str, int]:
        """No message here quotes the URL, which might hold a password."""
        if ":" in self.url.split("://", 1)[-1].rpartition("@")[0]:
            raise GazewireError(
                "`url` holds a password, and the session file goes into every recording; "
                f"put it in the environment variable {self.password_env} instead"
            )
        malformed = GazewireError(
            '`url` must be "mqtt://HOST:PORT", or "mqtts://HOST:PORT" for TLS'
        )
        try:
            parts = urlsplit(self.url)
            port, host = parts.port, (parts.hostname or "").encode("idna").decode()
        except ValueError:
            raise malformed from None
        extras = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in PORTS or not host or port == 0 or extras:
            raise malformed
        if parts.scheme != "mqtts" and (self.ca_file or self.cert_file or self.key_file):
            raise GazewireError('`ca_file`, `cert_file` and `key_file` need an "mqtts://" `url`')
        if self.key_file and not self.cert_file:
            raise GazewireError("`key_file` needs its `cert_file`")
        exposed = parts.scheme == "mqtt" and not _is_this_machine(host)
        if exposed and (self.username or parts.username) and not self.password_without_tls:
            raise GazewireError(
                f'the password would travel to {host} unencrypted; use an "mqtts://" `url`, or '
                "set `password_without_tls = true` if you trust the network"
            )
        return parts, host, port or PORTS[parts.scheme]

    def _broker(self) -> Broker:
        parts, host, port = self._address()
        username = self.username or unquote(parts.username or "") or None
        password = os.environ.get(self.password_env) if username else None
        if not username:
            advice = f"set `username`, and put its password in {self.password_env}"
        elif password is None:
            advice = f"put the password of {username!r} in {self.password_env}, which is not set"
        else:
            advice = f"check `username` ({username!r}) and the password in {self.password_env}"
        tls = self._tls() if parts.scheme == "mqtts" else None
        return Broker(host, port, tls, username, password, advice)

    def _tls(self) -> ssl.SSLContext:
        file = self.ca_file
        try:
            context = ssl.create_default_context(cafile=file)
            if file := self.cert_file:
                context.load_cert_chain(file, self.key_file, password="")  # never prompts
        except ssl.SSLError as error:
            raise GazewireError(
                f"{file}: is not a PEM certificate, or its key is missing, encrypted or another's"
            ) from error
        except OSError as error:
            raise GazewireError(
                f"{file}: it or its key cannot be read: {error.strerror}"
            ) from error
        return context


def _level(name: str) -> str:
    """A name as exactly one level of a topic. The clock's events for everybody go under "*"."""
    return quote(name, safe="") or "*"


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
