"""A dashboard that is killed, with pages open on it."""

import json
import re
import webbrowser

from PIL import Image
from playwright.sync_api import expect

from support import invoke_json, wait_for
from support.dashboard import Rig, serving
from support.live import recorded, write_session

NODES = """
[stimuli.scene]
file = "scene.png"
[nodes.you]
kind = "mouse"
[nodes.p01]
kind = "lsl"
stream = "{name}-absent"
[nodes.right]
kind = "areas"
areas = {{ right = {{ rect = [640, 0, 640, 720] }} }}
[nodes.dashboard]
kind = "dashboard"
port = 0
"""


def test_a_killed_dashboard_aborts_the_trial_and_its_pages_go_on(tmp_path, name, open_page):
    Image.new("RGB", (1280, 720), "teal").save(tmp_path / "scene.png")
    with serving(write_session(tmp_path, name, NODES.format(name=name))) as session:
        dashboard = open_page(session.url)
        expect(dashboard.get_by_role("link", name="Participant's page")).to_have_attribute(
            "href",
            re.compile("viewer=p01"),  # although its tracker has not started
        )
        page = open_page(f"{session.url}participant?viewer=you")
        page.get_by_role("button", name="Join with the mouse").click()
        page.mouse.move(900, 300)
        expect(dashboard.locator("#focus")).to_have_text("you")
        dashboard.get_by_label("Participant").fill("P17")
        dashboard.get_by_label("Participant").blur()
        expect(dashboard.locator("#log")).to_contain_text("participant P17")
        page.get_by_role("button", name="Show scene").click()
        expect(dashboard.locator("#log")).to_contain_text("Trial 0 started")

        session.live.workers()["dashboard"].kill()
        expect(dashboard.get_by_role("alert")).to_contain_text("lost the dashboard in mid-trial")
        expect(dashboard.locator("#log")).to_contain_text("Trial 0 aborted")
        expect(dashboard.get_by_label("Participant")).to_have_value("P17")
        expect(dashboard.locator("#log")).to_contain_text("A gap")  # so the pointer is back
        page.get_by_role("button", name="Show scene").click()
        expect(dashboard.locator("#log")).to_contain_text("Trial 1 started")
        dashboard.get_by_role("button", name="Stop").click()
        expect(dashboard.locator("#log")).to_contain_text("Trial 1 ended")

    results = [(r["trial"], r["participant"], r["partial"]) for r in session.outcome["results"]]
    assert results == [(0, "P17", True), (1, "P17", False)]
    streams = recorded(session.outcome["recording"])
    gaps = [e for e in map(json.loads, streams[f"{name}/you/events"]) if e["type"] == "gap"]
    assert [gap["cause"] for gap in gaps] == ["its sender has restarted"]
    assert '"p01"' not in str(streams[f"{name}/clock/events"]), "Stop is not for an absent viewer"
    assert "dashboard is being restarted" in str(streams[f"{name}/recorder/events"])
    assert "The page of you lost the dashboard" in str(streams[f"{name}/dashboard/events"])
    replayed = invoke_json("replay", session.outcome["recording"], "--check")
    assert replayed["digest"] == session.outcome["digest"]


def test_a_restart_keeps_the_token_and_opens_no_tab_but_a_new_run_does(name, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)

    def run(crash=True, **context):
        rig = Rig(name, settings={"lab": True, "browser": True}, **context)
        rig.sink._server.stop() if crash else rig.sink.close()
        return rig.url

    first = run()
    assert run(restarted=True) == first
    last = run(crash=False)
    assert last.split("token=")[1] != first.split("token=")[1]
    wait_for(lambda: last in opened)
    assert sorted(opened) == sorted([first, last])
