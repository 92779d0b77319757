"""The experimenter's page, in Chromium."""

import re
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import pylsl
from playwright.sync_api import expect

from gazewire.nodes.attention.node import Attention
from gazewire.nodes.similarity.node import Similarity
from gazewire.nodes.summary.node import Summary
from gazewire.nodes.sync import Sync
from gazewire.stream.events import LATE_GAZE, Heartbeat, Notice, Page, Report, Start, Stop
from gazewire.stream.stage import Stage, Stimulus
from gazewire.testing import STAGE
from support import wait_for
from support.dashboard import SIDES, Markers, sides_model

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
START = Start(time=0.0, stamp=0.0, trial=0, stimulus="clip")


def colour_at(page, canvas, x, y):
    """Red, green, blue and alpha at a point of the 1280 x 720 stimulus."""
    return page.locator(canvas).evaluate(
        "(c, [u, v]) => [...c.getContext('2d').getImageData(u * c.width, v * c.height, 1, 1).data]",
        [x / 1280, y / 720],
    )


def test_a_trial_that_proves_partial_after_its_end_is_logged_once(rig, open_page):
    rig = rig({"frames": Sync()})
    page = open_page(rig.url)
    rig.send("clock", START)
    rig.look(1, {"anna": SIDES["left"]})
    rig.send("clock", Stop(time=2.0), Heartbeat(time=9.0))
    late = Report(time=3.0, viewer="anna", name=LATE_GAZE, values={"since": 1.0, "until": 3.0})
    rig.send("tracker", late)
    expect(page.locator("#log")).to_contain_text("trial 0 (clip) is partial after all")
    assert page.locator("#log").inner_text().count("after all") == 1


def test_shows_quality_heatmaps_and_the_verdict_also_after_a_reload(rig, open_page):
    rig = rig({"frames": Sync(), "score": Similarity(model=sides_model())})
    page = open_page(rig.url)
    rig.send("clock", START)
    noise = np.random.default_rng(1).normal(0, 20, (2, 180))
    rig.look(3, {"anna": noise + np.array([SIDES["left"]]).T, "ben": SIDES["right"]})
    for _ in range(2):
        expect(page.locator("#verdict")).to_contain_text("left")
        expect(page.locator("#rows tr").last.locator("td")).to_have_text(
            ["●ben", "60", "0%", "0.00°", "17 ms"]
        )
        left, right = (colour_at(page, "#heat", *place) for place in SIDES.values())
        assert left[2] > left[0] and right[0] > right[2] and min(left[3], right[3]) > 100
        assert colour_at(page, "#heat", 640, 100)[3] == 0
        assert colour_at(page, "#gaze", *SIDES["right"]) == [255] * 4
        page.reload()
    expect(page.locator("#focus")).to_have_text("anna")
    page.keyboard.press("j")
    expect(page.locator("#verdict")).to_contain_text("right")
    page.reload()
    expect(page.locator("#focus")).to_have_text("ben")


def test_every_kind_of_trouble_raises_an_alarm_that_clears(rig, open_page):
    rig = rig(recording=Path("pilot.xdf"))
    page = open_page(rig.url)
    alarms = page.get_by_role("alert").locator("span")
    fine = dict.fromkeys("abc", (640, 360))
    rig.look(1, fine)
    rig.look(0.4, fine | {"a": (np.nan, np.nan)})  # a blink
    expect(page.locator("#rows tr").first).to_contain_text("%")
    expect(alarms).to_have_count(0)

    rig.look(2, {"a": (np.nan, np.nan), "c": (640, 360)})
    rig.health |= {"quality": "down", "recorder": "down"}
    expect(alarms).to_have_text(
        ["Recording has stopped", "Node down: quality", "Source silent: b", "Gaze lost: a"]
    )
    expect(page).to_have_title("▲ Recording has stopped")
    rig.sink.tick()
    expect(page.locator("#log")).to_contain_text("is down")
    page.keyboard.press("3")
    expect(page.locator(".node.down b")).to_have_text(["quality", "recorder"])

    rig.health |= {"quality": "up", "recorder": "up"}
    rig.look(1, fine)
    expect(alarms).to_have_count(0)
    rig.sink.tick()
    page.keyboard.press("1")
    expect(page.locator("#log")).to_contain_text("is up again")


def test_a_sink_that_cannot_work_says_why(rig, open_page):
    rig = rig(recording=Path("pilot.xdf"))
    page = open_page(rig.url)
    rig.faults |= {"recorder": "No space left on device", "broker": "it does not answer"}
    rig.health |= dict.fromkeys(rig.faults, "down")
    rig.sink.tick()
    expect(page.get_by_role("alert").locator("span")).to_contain_text(
        ["Recording has stopped: No space left on device", "broker: it does not answer"]
    )
    expect(page.locator("#log")).to_contain_text("is down: No space left on device")


def test_the_participant_is_whoever_the_clock_was_last_told_of(rig, open_page):
    rig = rig()
    rig.look(1, {"anna": (640, 360)})
    page = open_page(rig.url)
    page.get_by_label("Participant").fill("P1")
    page.get_by_label("Note").focus()
    rig.send("clock", Notice(time=1.0, viewer="anna", level="info", text="participant P2"))
    expect(page.get_by_label("Participant")).to_have_value("P2")


def test_a_source_that_never_sends_raises_an_alarm(rig, open_page):
    rig = rig()
    rig.clock.time = 6
    expect(open_page(rig.url).get_by_role("alert")).to_have_text("No gaze yet: tracker")


def test_32_viewers_fit_a_laptop(rig, open_page):
    rig = rig()
    rig.look(1, {f"seat-{number}": (40 * number, 360) for number in range(32)})
    page = open_page(rig.url, size=(1366, 660))
    expect(page.locator("#rows tr").nth(31)).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("2")
    expect(page.locator(".card b")).to_have_text([f"seat-{number}" for number in range(32)])
    expect(page.locator(".card").last).to_be_in_viewport(ratio=0.99)


def test_names_notes_and_words_with_markup_stay_text(rig, open_page):
    rig = rig({"words": Attention(drift="off"), "summary": Summary()})
    page = open_page(rig.url)
    boxes = ((100, 100, 600, 140), (620, 100, 800, 140))
    rig.send(
        "clock",
        Start(time=0.0, stamp=0.0, trial=0, stimulus=MARKUP, participant=MARKUP),
        Page(time=0.0, name="page", words=(MARKUP, "end."), boxes=boxes, sentences=(0, 0)),
        Notice(time=0.0, level="note", text=MARKUP),
    )
    rig.look(2, {MARKUP: (350, 120), "constructor": (700, 120)})
    for part in ("#rows", "#focus", "#trial", "#log", "#summary", "#top-words"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    page.keyboard.press("2")
    expect(page.locator("#grid")).to_contain_text(MARKUP)
    assert page.locator("main img, main script").count() == 0


def test_a_trial_is_run_by_keyboard_alone(rig, open_page, name):
    rig = rig(stage=Stage(STAGE.screen, {"clip": Stimulus()}))
    markers = Markers(name)
    rig.look(1, {"seat 1": (640, 360)})
    page = open_page(rig.url)
    expect(page.locator("#focus")).to_have_text("seat 1")
    before = pylsl.local_clock()

    def tab_to(target, key="Tab"):
        for _ in range(30):
            if page.evaluate("document.activeElement.id") == target:
                return
            page.keyboard.press(key)
        raise AssertionError(f"Tab never reaches {target}")

    tab_to("participant")
    page.keyboard.type("P17")
    tab_to("start")
    page.keyboard.press("Enter")
    markers.until("start")
    rig.send("clock", msgspec.structs.replace(START, time=1.0, stamp=1.0))
    expect(page.locator("#stop")).to_be_enabled()
    page.keyboard.type("nstop 2\n")
    tab_to("stop", "Shift+Tab")
    page.keyboard.press("Space")
    assert markers.until("stop") == [
        "@seat%201 participant P17",
        "start clip",
        "note stop 2",
        "stop",
    ]
    assert all(before - 0.05 < stamp < pylsl.local_clock() for _, stamp in markers.heard)


def test_a_replay_is_steered_but_cannot_be_changed(rig, open_page):
    sought = []
    playback = SimpleNamespace(speed=1.0, paused=False, span_s=(0.0, 90.0), seek=sought.append)
    rig = rig(playback=playback)
    rig.look(2, {"anna": (640, 360)})
    page = open_page(rig.url)
    expect(page.locator("#position")).to_have_text("0:02 / 1:30")
    expect(page.locator("#controls")).to_be_hidden()
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("Speed").select_option("4")
    page.get_by_role("slider").press("ArrowRight")
    wait_for(lambda: sought)
    assert (playback.paused, playback.speed, sought) == (True, 4, [7])
    rig.sink.rewind()
    expect(page.locator("#rows tr")).to_have_count(0)
    page.goto(rig.url + "participant")
    expect(page.locator("#text")).to_contain_text("This is a replay")


def test_the_token_opens_the_lab_and_is_never_recorded(rig, open_page, capsys):
    rig = rig(settings={"lab": True})
    token = re.search(r"token=(\S+)", capsys.readouterr().err)[1]
    assert rig.notices and token not in repr([rig.notices, rig.sink])
    expect(open_page(rig.url.split("?")[0]).locator("body")).to_contain_text("token")
    page = open_page(rig.url)
    expect(page.locator("#node-count")).to_contain_text("nodes up")
    assert token not in page.url


def test_a_blink_is_not_drawn_in_the_corner(rig, open_page):
    rig = rig()
    page = open_page(rig.url)
    rig.look(1, {"anna": (640, 360)})
    expect(page.locator("#focus")).to_have_text("anna")
    page.keyboard.press("2")
    expect(dot := page.locator("#grid .screen i")).to_be_visible()
    rig.look(0.1, {"anna": (np.nan, np.nan)})
    expect(dot).to_be_hidden()
    expect(page.locator("#grid .state")).to_contain_text("good")
