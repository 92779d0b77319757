"""The dashboard's server, without a browser."""

import asyncio
import contextlib
import urllib.error
import urllib.request

import aiohttp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazewire.nodes.attention.node import Attention
from gazewire.nodes.summary.node import Summary
from gazewire.sinks.dashboard.findings import MOST_TRACE_ROWS, Scores
from gazewire.sinks.dashboard.stimuli import document_html
from gazewire.sinks.web import MOST_MESSAGE_BYTES
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy, Page, Report, Start
from gazewire.stream.rows import Rows, Schema
from gazewire.stream.stage import Stage, Stimulus
from gazewire.testing import STAGE
from support.dashboard import Markers


def converse(rig, talk, page="dashboard"):
    async def connect():
        async with aiohttp.ClientSession() as client:
            await talk(await client.ws_connect(f"{rig.url}link/{page}"))

    # Playwright may have a loop running in this thread.
    asyncio.run_coroutine_threadsafe(connect(), rig.sink._server.loop).result(30)


def test_serves_the_stimuli_and_no_other_file(rig, tmp_path):
    for file in ("scene.png", "scene.png.gz", "private.png"):
        (tmp_path / file).write_bytes(file.encode())
    url = rig(stage=Stage(STAGE.screen, {"scene": Stimulus(file=tmp_path / "scene.png")})).url
    asked = urllib.request.Request(url + "stimulus/0", headers={"Accept-Encoding": "gzip"})
    assert urllib.request.urlopen(asked).read() == b"scene.png"
    for path in (
        "stimulus/1",
        "stimulus/-1",
        "stimulus/0/../private.png",
        "private.png",
        "sink.py",
    ):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(url + path)


def test_nothing_queues_for_a_frozen_tab(rig):
    rig = rig()

    async def talk(link):
        await link.send_json({"type": "next"})
        assert (await link.receive_json())["gaze"] == {}
        for x in range(500):
            await asyncio.to_thread(rig.look, 0.1, {"anna": (x, 1)})
        await link.send_json({"type": "next"})
        assert (await link.receive_json())["gaze"]["anna"][0] == 499

    converse(rig, talk)


@pytest.mark.parametrize("text", ["{", '{"type": "mark"}', '{"type": "play", "speed": -1}'])
def test_a_malformed_message_closes_its_link(rig, text):
    async def talk(link):
        await link.send_str(text)
        assert (await link.receive()).data == aiohttp.WSCloseCode.UNSUPPORTED_DATA

    converse(rig(), talk)


def test_a_message_over_the_limit_closes_its_link(rig):
    async def talk(link):
        with contextlib.suppress(ConnectionError):  # it may close before all is sent
            await link.send_json({"type": "next", "focus": "x" * MOST_MESSAGE_BYTES})
        assert (await link.receive()).type is not aiohttp.WSMsgType.BINARY and link.closed

    converse(rig(), talk)


def test_a_stimulus_that_ends_as_the_next_is_ordered_does_not_cancel_it(rig, name, tmp_path):
    (tmp_path / "a.png").touch()
    stage = Stage(STAGE.screen, {"a": Stimulus(file=tmp_path / "a.png")})
    rig = rig(stage=stage, settings={"self_paced": "anna"})
    rig.look(1, {"anna": (1, 1)})
    markers = Markers(name)

    async def talk(link):
        await link.send_json({"type": "ready", "problem": ""})
        await link.send_json({"type": "ask", "stimulus": "a"})
        for verb in ("stop", "start"):
            await link.send_json({"type": "mark", "verb": verb, "values": [], "stamp": 1})
        await link.close()

    converse(rig, talk, "participant?viewer=anna")
    assert markers.until("@anna abort") == ["@anna start a", "@anna abort"]


def test_a_calibrated_viewer_still_follows_the_common_trials(rig):
    rig = rig()
    rig.look(1, {"anna": (1, 1)})
    rig.send("tracker", Accuracy(time=1.0, viewer="anna", error_px=20))
    rig.send("clock", Start(time=1.0, stamp=1.0, trial=0, stimulus="clip"))

    async def talk(link):
        await link.send_json({"type": "next"})
        (card,) = (await link.receive_json())["cards"]
        assert (card["running"], card["stimulus"]) == (True, "clip")

    converse(rig, talk)


def test_only_the_summary_of_the_page_on_show_is_sent(rig):
    rig = rig({"words": Attention(drift="off"), "summary": Summary()})
    page = Page(time=0.0, name="one", words=("Hi.",), boxes=((0, 0, 99, 40),), sentences=(0,))
    rig.send("clock", Start(time=0.0, stamp=0.0, trial=0, stimulus="text"), page)
    rig.look(1, {"anna": (50, 20)})
    rig.sink.write("quality", [Report(time=1.0, viewer="anna", name="summary")])
    shown = []

    async def talk(link):
        await link.send_json({"type": "next"})
        shown.append((await link.receive_json())["summary"])

    converse(rig, talk)
    turn = {"page": 1, "name": "two", "words": ["No."]}
    rig.sink.write("words", [Report(time=1.0, viewer="anna", name="page", values=turn)])
    converse(rig, talk)
    assert shown[0]["sentences"] == [0] and shown[1] is None


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=8))
def test_a_trace_stays_small_even_and_current(sizes):
    scores, count = Scores(Start(time=0.0, stamp=0.0, trial=0, stimulus="")), 0
    for size in sizes:
        scores.take(Rows.of(Schema("similarity"), "v", count + np.arange(size)))
        count += size
    times = np.frombuffer(scores.trace(), "<f4")
    assert len(times) <= MOST_TRACE_ROWS + 1 and len(set(np.diff(times[:-1]))) <= 1
    assert (times[0], times[-1]) == (0, count - 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Grüße <b>\n\n\nzwei\n", "Grüße <b>\r\nzwei"])
def test_a_plain_text_reads_alike_however_it_is_saved(tmp_path, encoding, text):
    (tmp_path / "A.TXT").write_bytes(text.encode(encoding))
    assert (
        document_html(tmp_path / "A.TXT").replace("\n", "") == "<p>Grüße &lt;b&gt;</p><p>zwei</p>"
    )


def test_a_document_can_only_format(tmp_path):
    (tmp_path / "a.md").write_text("*a* <script>b</script> [c](http://d.example)", encoding="utf-8")
    assert (
        document_html(tmp_path / "a.md") == "<p><em>a</em> &lt;script&gt;b&lt;/script&gt; c</p>\n"
    )
    page = (
        '<title>t</title><p id="show" onclick="x">a<script>b</script><img src=c><iframe></iframe>'
    )
    (tmp_path / "a.html").write_text(page, encoding="utf-8")
    assert document_html(tmp_path / "a.html") == "<p>a</p>"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("<p> </p>", "no words"), ("a " * 600_000, "1 MiB"), ("<div>" * 60_000, "50,000 tags")],
    ids=["empty", "long", "deep"],
)
def test_an_unusable_document_is_named(tmp_path, text, cause):
    (tmp_path / "a.html").write_text(text, encoding="utf-8")
    with pytest.raises(GazewireError, match=rf"a\.html: .*{cause}"):
        document_html(tmp_path / "a.html")
