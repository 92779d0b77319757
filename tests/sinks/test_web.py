import http.client
import socket
import time

import psutil
import pytest

from gazewire.sinks.web import WebServer
from gazewire.stream.errors import GazewireError
from support.browser import chromium, open_page  # noqa: F401


@pytest.fixture
def serve(tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "index.html").write_text("<p>Hello", encoding="utf-8")
    (tmp_path / "secret.html").write_text("secret", encoding="utf-8")
    servers = []

    def start(**options):
        server = WebServer(tmp_path / "pages", time.monotonic, **options)
        server.start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.stop()


def get(server, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_listens_on_loopback_only(serve):
    server = serve()
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == server.port] == ["127.0.0.1"]
    assert "default-src 'self'" in get(server).getheader("Content-Security-Policy")


@pytest.mark.parametrize("path", ["/", "/clock", "/shared/base.css"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_refuses_a_foreign_host_or_origin(serve, path, headers):
    assert get(serve(), path, **headers).status == 403


@pytest.mark.parametrize("path", ["/../secret.html", "/%2e%2e/secret", "/shared/../web.py"])
def test_serves_only_its_own_files(serve, path):
    assert get(serve(), path).status == 404


def test_the_lab_needs_the_token(serve):
    server = serve(token="s3cret")
    assert "token" not in server.url
    for path in ("/", "/clock", "/?token=", "/?token=wrong", "/?token=%C3%A9"):
        assert get(server, path).status == 403
    cookie = get(server, "/" + server.token_query).getheader("Set-Cookie").split(";")[0]
    assert get(server, Cookie=cookie, Host=socket.gethostname()).status == 200
    assert get(server, Cookie=cookie, Host="other.example").status == 403
    assert get(server, Cookie=cookie, Origin="http://other.example").status == 403


def test_a_busy_port_is_named(serve):
    port = serve().port
    with pytest.raises(GazewireError, match=f"cannot listen on port {port}"):
        serve(port=port)


def test_a_page_measures_the_servers_clock(serve, open_page):  # noqa: F811
    page = open_page(serve().url)
    page.evaluate(
        "import('/shared/clock.js').then(async (m) => window.c = await m.Clock.measure())"
    )
    before = time.monotonic()
    now, error_s = page.evaluate("[c.now(), c.errorS]")
    assert before - error_s <= now <= time.monotonic() + error_s
    assert error_s < 0.1
