"""A tracked participant's page, in Chromium, and the markers that it gives."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from gazewire.stream.events import Start, Stop
from gazewire.stream.stage import Stage, Stimulus
from gazewire.testing import STAGE
from support import wait_for
from support.dashboard import Markers

WATCH_THE_MARK = """new MutationObserver(() => {
  const box = document.querySelector(".start-mark")?.getBoundingClientRect();
  if (box) window.marked = { x: box.x, y: box.y, width: box.width, height: box.height };
}).observe(document.getElementById("show"), { childList: true })"""


@pytest.fixture
def seat(rig, open_page, name):
    def sit(file, size=(1280, 720), pixel_ratio=1, **stimulus):
        made = rig(stage=Stage(STAGE.screen, {"shown": Stimulus(file=file, **stimulus)}))
        made.markers = Markers(name)
        made.look(1, {"anna": (640, 360)})
        made.dashboard = open_page(made.url)
        made.page = open_page(made.url + "participant?viewer=anna", size, pixel_ratio)
        made.page.get_by_role("button", name="Enter full screen").click()
        return made

    return sit


@pytest.fixture
def picture(tmp_path):
    Image.new("RGB", (400, 300), "teal").save(tmp_path / "scene.png")
    return tmp_path / "scene.png"


def start(rig):
    expect(rig.page.locator("#title")).to_have_text("Ready")
    wait_for(lambda: list(rig.sink._booths.problems().values()) == [""], "the page to say so")
    rig.dashboard.get_by_role("button", name="Start").click()


def test_a_display_of_another_size_is_refused(seat, picture):
    rig = seat(picture, size=(1280, 720), pixel_ratio=1.5)
    expect(rig.page.get_by_role("alert")).to_contain_text(
        "has 1920 × 1080 pixels, but the session's [screen] has 1280 × 720"
    )
    rig.dashboard.get_by_role("button", name="Start").click()
    expect(rig.dashboard.locator("#message")).to_contain_text("The page of anna is not ready")
    expect(rig.page.locator("#show img")).to_have_count(0)


def test_a_picture_reports_its_place_in_screen_pixels_and_a_closed_page_aborts(seat, picture):
    rig = seat(picture, size=(640, 360), pixel_ratio=2)
    start(rig)
    assert rig.markers.until("@anna start") == ["@anna place 160 0 960 720", "@anna start shown"]
    rig.page.close()
    rig.markers.until("@anna abort")
    expect(rig.dashboard.get_by_role("alert")).to_contain_text("closed in mid-trial")


def test_a_trial_that_another_program_stops_leaves_the_screen(seat, picture):
    rig = seat(picture, rect=(100, 50, 300, 300))
    start(rig)
    assert rig.markers.until("@anna start")[0] == "@anna place 100 50 300 300"
    stamp = rig.markers.heard[-1][1]
    began = Start(time=stamp, stamp=stamp, trial=0, stimulus="shown", viewer="anna")
    rig.send("clock", began, Stop(time=stamp + 1, viewer="anna"))
    rig.sink.tick()
    expect(rig.page.locator("#title")).to_have_text("Thank you")


def test_a_video_that_cannot_be_played_says_how_to_convert_it(seat, tmp_path):
    writer = cv2.VideoWriter(
        str(tmp_path / "old.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 25, (64, 48)
    )
    writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.release()
    rig = seat(tmp_path / "old.avi")
    start(rig)
    for page in (rig.page, rig.dashboard):
        expect(page.get_by_role("alert")).to_contain_text('Convert it with: ffmpeg -i "old.avi"')
    assert wait_for(lambda: [n for n in rig.notices if "25 frames a second" in n.text])


def test_words_and_sentences_follow_the_documents_structure(seat, tmp_path):
    text = "# A title\n\nDr. Lee is **un**done. <script>ran=1</script>\n\n- 今日は晴れ。"
    (tmp_path / "a.md").write_text(text, encoding="utf-8")
    rig = seat(tmp_path / "a.md")
    start(rig)
    (marker,) = [text for text in rig.markers.until("@anna start") if " page " in text]
    page = json.loads(marker.split(" ", 2)[2])
    words = ["A", "title", "Dr.", "Lee", "is", "undone.", "<script>ran=1</script>"]
    assert page["words"] == [*words, "今日", "は", "晴れ。"]
    assert page["sentences"][:6] == [0, 0, 1, 1, 1, 1]
    expect(rig.page.locator("article")).to_contain_text("<script>ran=1</script>")


def test_a_text_follows_a_mark_where_its_first_word_will_be(seat, tmp_path):
    (tmp_path / "a.txt").write_text("First words", encoding="utf-8")
    rig = seat(tmp_path / "a.txt")
    rig.page.evaluate(WATCH_THE_MARK)
    start(rig)
    word = rig.page.get_by_text("First").bounding_box()
    assert rig.page.evaluate("marked") == pytest.approx(word, abs=0.1)
    expect(rig.page.locator(".start-mark")).to_have_count(0)


def test_a_page_waits_for_its_viewer_and_pauses_when_it_leaves_the_screen(seat, picture):
    rig = seat(picture)
    rig.page.goto(rig.url + "participant?viewer=ben")
    expect(rig.page.locator("#text")).to_contain_text("No viewer is called 'ben' yet")
    rig.look(1, {"anna": (1, 1), "ben": (1, 1)})
    rig.sink.tick()
    rig.page.get_by_role("button", name="Enter full screen").click()
    start(rig)
    assert "@anna start shown" in rig.markers.until("@ben start")  # she has no page now
    tools = rig.page.context.new_cdp_session(rig.page)
    for width, marker in ((900, "@ben pause"), (1280, "@ben resume")):
        size = {"width": width, "height": 720, "deviceScaleFactor": 1, "mobile": False}
        tools.send("Emulation.setDeviceMetricsOverride", size)
        rig.markers.until(marker)
        expect(rig.page.locator("#cover")).to_be_visible(visible=width == 900)
