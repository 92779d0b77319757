"""Whole studies: `gazewire run`, Chromium as experimenter and participant, the mouse as gaze."""

import re
import shutil
import subprocess

import numpy as np
from playwright.sync_api import expect

from support import gazewire_json, need, wait_for
from support.dashboard import serving, sides_model
from support.live import recorded

SESSION = """
name = "{name}"
[screen]
pixels = [1280, 720]
[nodes.you]
kind = "mouse"
[nodes.clock]
kind = "clock"
[nodes.dashboard]
kind = "dashboard"
port = 0
"""
TWO_PAINTS = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
OUTSIDE = (-10, -10)
FPS, FRAMES, BITS, STEP_PX = 12, 96, 8, 10
# The pointer goes to x = STEP_PX times the number that is drawn in the frame on show.
# The video stands still from frame `until` on, so that it cannot run away from a slow test.
FOLLOW_THE_NUMBER = """([bits, step]) => {
  const pen = new OffscreenCanvas(bits, 1).getContext("2d", { willReadFrequently: true });
  pen.imageSmoothingEnabled = false;
  window.until = 12;
  (function read() {
    const video = document.querySelector("video");
    if (video?.videoWidth) {
      pen.drawImage(video, 0, 0, bits, 1);
      const { data } = pen.getImageData(0, 0, bits, 1);
      window.number = 0;
      for (let bit = 0; bit < bits; bit++) number += (data[4 * bit] > 127) << bit;
      video.playbackRate = number < until ? 1 : 0;
      dispatchEvent(new PointerEvent("pointermove", { clientX: number * step, clientY: 360 }));
    }
    requestAnimationFrame(read);
  })();
}"""


def write_numbered_video(path):
    need(shutil.which("ffmpeg"), "ffmpeg")
    stripes = (np.arange(FRAMES)[:, None] >> np.arange(BITS) & 1).astype(np.uint8) * 255
    frames = stripes.repeat(160 // BITS, axis=1)[:, None].repeat(90, axis=1)
    raw = f"-f rawvideo -pix_fmt gray -s 160x90 -r {FPS} -i - -pix_fmt yuv420p"
    subprocess.run(
        ["ffmpeg", "-v", "error", *raw.split(), path], input=frames.tobytes(), check=True
    )


def begin(open_page, session, script="() => {}"):
    dashboard = open_page(session.url)
    link = dashboard.get_by_role("link", name="Join with the mouse").get_attribute("href")
    page = open_page(link)
    page.evaluate(script, [BITS, STEP_PX])
    page.get_by_role("button", name="Join with the mouse").click()
    expect(dashboard.locator("#rows")).to_contain_text("●you")
    page.mouse.move(*OUTSIDE)
    dashboard.get_by_label("Participant").fill("P17")
    dashboard.get_by_role("button", name="Start").click()
    return dashboard, page


def assert_replays_alike(outcome):
    assert gazewire_json("replay", outcome["recording"], "--check")["digest"] == outcome["digest"]


def test_a_video_study_numbers_the_frames_shown(tmp_path, name, open_page):
    write_numbered_video(tmp_path / "clip.mp4")
    sides_model(FRAMES, FPS).write(tmp_path / "sides.model")
    (tmp_path / "study.toml").write_text(
        SESSION.format(name=name)
        + f'[stimuli.clip]\nfile = "clip.mp4"\nfps = {FPS}\n[nodes.frames]\nkind = "sync"\n'
        + '[nodes.score]\nkind = "similarity"\nmodel = "sides.model"\n',
        encoding="utf-8",
    )
    with serving(tmp_path / "study.toml") as session:
        dashboard, page = begin(open_page, session, FOLLOW_THE_NUMBER)
        video = page.locator("video")

        def reach(number):
            page.evaluate(f"until = {number}")
            wait_for(lambda: (page.evaluate("window.number") or 0) >= number, f"frame {number}")

        reach(12)
        dashboard.get_by_role("button", name="Pause").click()
        dashboard.get_by_label("Note").fill("sneezed <b>")
        dashboard.get_by_role("button", name="Add").click()
        expect(dashboard.locator("#log")).to_contain_text("sneezed <b>")
        wait_for(lambda: video.evaluate("video => video.paused"), "the pause")
        paused_at = page.evaluate("number")
        dashboard.get_by_role("button", name="Resume").click()
        reach(paused_at + 12)
        video.evaluate(f"video => video.currentTime = {(FRAMES - 16) / FPS}")
        page.evaluate("until = Infinity")
        expect(page.locator("#title")).to_have_text("Thank you")
        expect(dashboard.locator("#log")).to_contain_text("Verdict")
        expect(dashboard.locator("#trial")).to_contain_text("ended")

    (result,) = session.outcome["results"]
    assert (result["participant"], result["stimulus"], result["partial"]) == ("P17", "clip", False)
    streams = recorded(session.outcome["recording"])
    x, frame = (streams[f"{name}/frames"][column] for column in ("x", "frame"))
    # The first frames came before the pointer followed, and the two at the seek mix both sides.
    (seek,) = np.flatnonzero(np.diff(frame) > 10)
    judged = (frame >= 6) & ~np.isin(np.arange(len(frame)), (seek, seek + 1)) & np.isfinite(x)
    assert np.median(np.abs(x / STEP_PX - frame)[judged]) < 0.75
    # A busy browser drops frames, and leaves the pointer behind for a while. But each move is to
    # the frame on show, one just before it, or the next to be shown, which it can read early.
    pointer, frame_ends = streams[f"{name}/gaze/you"], streams[f"{name}/frames"]["time"]
    moves = np.flatnonzero((np.diff(pointer["x"]) > 0) & (pointer["time"][1:] < frame_ends[-2])) + 1
    read, shown = pointer["x"][moves] / STEP_PX, frame_ends.searchsorted(pointer["time"][moves])
    earliest = np.minimum(frame[shown] - 1, frame[shown - 1])
    assert ((earliest <= read) & (read <= frame[shown + 1]))[judged[shown]].all()
    for stretch in (frame <= paused_at, (frame > paused_at) & (frame <= frame[seek]), frame > 80):
        assert (judged & stretch).sum() >= 3
    assert "sneezed <b>" in str(streams[f"{name}/clock/events"])
    assert_replays_alike(session.outcome)


def test_a_reading_study_credits_the_word_under_the_pointer(tmp_path, name, open_page):
    lines = (" ".join(f"w{10 * line + word:03}" for word in range(10)) for line in range(40))
    (tmp_path / "text.md").write_text("# Title\n\n" + ". ".join(lines), encoding="utf-8")
    (tmp_path / "study.toml").write_text(
        SESSION.format(name=name)
        + '[stimuli.text]\nfile = "text.md"\n[nodes.words]\nkind = "attention"\n'
        + '[nodes.summary]\nkind = "summary"\n',
        encoding="utf-8",
    )
    with serving(tmp_path / "study.toml") as session:
        dashboard, page = begin(open_page, session)
        tools = page.context.new_cdp_session(page)

        def hover(word):
            """Until the dashboard has it; then out of the window, where no word gains."""
            span = page.get_by_text(word, exact=True)
            span.evaluate("span => span.scrollIntoView({ block: 'center' })")
            page.evaluate(TWO_PAINTS)  # a browser tells of a scroll only as it paints
            span.hover()
            entry = dashboard.locator("#top-words li", has_text=word)
            expect(entry).to_contain_text(re.compile(r"(0\.[4-9]|[1-9]\.\d)\d s"))
            page.mouse.move(*OUTSIDE)

        def show(width, height, zoom):
            """Browser zoom gives fewer CSS pixels, each of more device pixels."""
            size = {"width": round(width / zoom), "height": round(height / zoom), "mobile": False}
            tools.send("Emulation.setDeviceMetricsOverride", size | {"deviceScaleFactor": zoom})
            wait_for(lambda: page.evaluate("innerWidth") == size["width"])

        hover("w013")
        hover("w254")
        show(1280, 720, zoom=1.6)
        hover("w126")
        show(700, 600, zoom=1)
        hover("w371")
        expect(dashboard.locator("#summary")).to_contain_text("w0")
        page.get_by_role("button", name="I have finished reading").press("Enter")
        expect(dashboard.locator("#trial")).to_contain_text("ended")

    (result,) = session.outcome["results"]
    seconds = {entry["word"]: entry["seconds"] for entry in result["words"]}
    hovered = [seconds.pop(word) for word in ("w013", "w254", "w126", "w371")]
    assert min(hovered) >= 0.39
    assert max(seconds.values()) < 0.2 * max(hovered)  # the kernel's share for a neighbour
    assert result["participant"] == "P17" and not result["partial"] and result["summary"]["text"]
    assert_replays_alike(session.outcome)

    with serving(session.outcome["recording"], "replay --dashboard --port 0") as replay:
        dashboard = open_page(replay.url)
        dashboard.get_by_role("button", name="Pause").click()
        dashboard.get_by_role("slider").press("End")
        expect(dashboard.locator("#top-words")).to_contain_text("w371")
        dashboard.get_by_role("slider").press("Home")
        expect(dashboard.locator("#top-words li")).to_have_count(0)
