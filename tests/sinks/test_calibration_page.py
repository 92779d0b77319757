import queue
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from gazewire.live.calibrate import calibrate
from gazewire.nodes.sources.tobii.calibrator import TobiiCalibrator
from gazewire.sinks.calibration import page as page_module
from gazewire.stream.errors import GazewireError
from support import tobii, wait_for
from support.browser import chromium, open_page  # noqa: F401

# The fake participant looks at wherever the dot is really drawn.
FOLLOW_THE_DOT = """() => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = async function (text) {
    const box = document.getElementById("ring").getBoundingClientRect();
    if (JSON.parse(text).do === "shown") {
      await look([(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight]);
    }
    send.call(this, text);
  };
}"""


@pytest.fixture
def device(monkeypatch, tmp_path):
    device = tobii.Device(tobii.Eyes(tmp_path))
    tobii.install(monkeypatch, [device])
    return device


@pytest.fixture
def visit(device, tmp_path, name, open_page, monkeypatch):  # noqa: F811
    """Opens the page, and returns it with the future outcome."""
    monkeypatch.setattr(page_module, "RELOAD_S", 0.1)
    pages = []

    def start(off=0.0, display=None, **options):
        urls = queue.Queue()
        session = tobii.session_file(tmp_path, name)
        outcome = worker.submit(calibrate, session, on_url=urls.put, **options)
        pages.append(page := open_page(urls.get(timeout=30), **display or {}))
        page.expose_function("look", lambda place: device.eyes.look((place[0] + off, place[1])))
        page.evaluate(FOLLOW_THE_DOT)
        return page, outcome

    with ThreadPoolExecutor(1) as worker:
        yield start
        for page in pages:
            page.close()


def test_from_position_to_an_accepted_calibration(device, visit):
    device.position = (0.5, 0.5, 0.9)
    page, outcome = visit(display={"size": (1024, 576), "pixel_ratio": 1.25})
    expect(page.locator("#advice")).to_have_text("Move closer.")
    device.position = (0.1, 0.5, 0.5)
    expect(page.locator("#advice")).to_have_text("Move to your left.")
    device.position = (0.5, 0.5, 0.5)
    expect(page.locator("#advice")).to_contain_text("Good position")
    expect(page.locator("#guide circle")).to_have_count(2)
    page.get_by_label("Participant").fill("<b>Zoë</b>")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#verdict")).to_contain_text("good")
    shown = page.locator("#accuracy").inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("#ending")).to_have_text("Calibration accepted")
    accepted = outcome.result(30)
    assert shown == f"{accepted.accuracy_deg:.2f}°" and accepted.accuracy_deg < 0.3
    assert accepted.participant == "<b>Zoë</b>"


def test_a_poor_result_stands_out_and_enter_does_not_accept_it(visit):
    page, outcome = visit(off=0.1, task="drift")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#poor")).to_contain_text("over the limit")
    expect(page.locator("#accept")).to_have_text("Accept anyway")
    page.keyboard.press("Enter")
    expect(page.locator("#position")).to_be_visible()
    assert not outcome.done()


def test_escape_fails_the_attempt_and_closing_the_page_cancels(device, visit, monkeypatch):
    monkeypatch.setattr(TobiiCalibrator, "settle_s", 20.0)
    page, outcome = visit()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#ring")).to_be_visible()
    wait_for(lambda: device.calibrating)
    page.keyboard.press("Escape")
    expect(page.locator("#reason")).to_contain_text("interrupted")
    assert not device.calibrating
    page.close()
    with pytest.raises(GazewireError, match=r"cancelled.*interrupted"):
        outcome.result(30)


def test_another_display_is_refused(device, visit):
    page, _ = visit(display={"size": (1280, 1024)})
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#problem")).to_contain_text("1280 × 720")
    assert not device.calibrating
