import json
import os
import shutil
import socket
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image

from gazewire.live import firewall
from gazewire.live.doctor import doctor
from support import classes, need, sitting, tobii
from support import gazewire as command
from support.broker import Mosquitto
from support.live import gaze_sender, marker_sender, write_session


def said(checks, subject, status):
    return " | ".join(c.text for c in checks if (c.subject, c.status) == (subject, status))


def test_a_sound_session_passes_and_no_sender_is_started(tmp_path, name):
    classes.model(clip=classes.viewers([0, 60], each=4)).write(tmp_path / "clip.model")
    gaze, markers = gaze_sender(f"{name}-gaze", ("a", "b"), None), marker_sender(f"{name}-markers")
    with Mosquitto(tmp_path) as broker:
        body = f"""
            [nodes]
            p01 = {{kind = "lsl", stream = "{name}-gaze", x = "a", y = "b", units = "pixels"}}
            clock = {{kind = "clock", markers = "{name}-markers", fps = 30}}
            frames = {{kind = "sync"}}
            score = {{kind = "similarity", model = "clip.model"}}
            out = {{kind = "mqtt", url = "{broker.url}"}}
        """
        report = json.loads(command("doctor", write_session(tmp_path, name, body), "--json").stdout)
    fine = {check["subject"]: check["text"] for check in report["checks"]}
    assert report["ok"]
    assert "read back" in fine["LSL"]
    assert "will be read as" in fine["p01"]
    assert "markers" in fine["clock"]
    assert "clip.model loads" in fine["score"]
    assert broker.url in fine["out"]
    assert "hours" in fine["disk"]
    assert not gaze.have_consumers()
    assert not markers.have_consumers()
    assert not (tmp_path / "recordings").exists()


def test_every_problem_is_reported_at_once(tmp_path, name):
    (tmp_path / "cut.model").write_bytes(b"\x84")
    (tmp_path / "recordings").touch()
    unlabelled = gaze_sender(f"{name}-odd", ("a", "b", "c"), None)
    body = f"""
        [nodes]
        absent = {{kind = "lsl", stream = "{name}-absent"}}
        odd = {{kind = "lsl", stream = "{unlabelled.get_info().name()}"}}
        clock = {{kind = "clock", markers = "{name}-markers"}}
        score = {{kind = "similarity", model = "cut.model"}}
        words = {{kind = "attention", layout = "missing.csv"}}
        out = {{kind = "mqtt", url = "{Mosquitto(tmp_path).url}"}}
    """
    done = command("doctor", write_session(tmp_path, name, body), check=False)
    lines = [line.split()[:2] for line in done.stdout.splitlines()]
    problems = [subject for status, subject in lines if status == "problem"]
    assert done.returncode == 1
    assert problems == ["absent:", "odd:", "score:", "words:", "out:", "disk:"]
    assert ["warning", "clock:"] in lines
    assert done.stdout.count("correct its path") == 1  # the layout is missing, and the model is not


def test_what_would_fail_only_in_front_of_the_participant_is_found(tmp_path, name):
    classes.model(clip=classes.viewers([0, 60], each=4)).write(tmp_path / "clip.model")
    (tmp_path / "text.md").write_text("Some words.", encoding="utf-8")
    (tmp_path / "results").touch()
    Image.new("L", (400, 300)).save(tmp_path / "squarer.png")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        body = f"""
            [stimuli]
            clips = {{file = "absent.mp4"}}
            text = {{file = "text.md"}}
            picture = {{file = "squarer.png"}}
            [nodes]
            p01 = {{kind = "simulated"}}
            frames = {{kind = "sync"}}
            score = {{kind = "similarity", model = "clip.model"}}
            tables = {{kind = "csv"}}
            dashboard = {{kind = "dashboard", port = {busy.getsockname()[1]}}}
        """
        checks = doctor(write_session(tmp_path, name, body))
    assert "absent.mp4: not found" in said(checks, "stimuli", "problem")
    assert "set `size = [400, 300]`" in said(checks, "stimuli", "warning")
    assert "text.md will be shown" in said(checks, "stimuli", "ok")
    assert "'clips', so it will not be scored. Did you mean 'clip'?" in said(
        checks, "score", "warning"
    )
    assert "another folder in `path`" in said(checks, "tables", "problem")
    assert "remove `port`" in said(checks, "dashboard", "problem")


def test_a_link_to_a_disk_that_is_not_there_is_a_problem(tmp_path, name):
    need(os.name == "posix", "symbolic links")
    (tmp_path / "recordings").symlink_to(tmp_path / "unplugged" / "recordings")
    path = write_session(tmp_path, name, '[nodes.made]\nkind = "simulated"')
    assert "another folder in `record`" in said(doctor(path), "disk", "problem")


def test_bad_wiring_and_a_bad_file_are_problems(tmp_path, name):
    path = write_session(tmp_path, name, '[nodes.frames]\nkind = "sync"')
    assert "has no input" in said(doctor(path), "session", "problem")
    path.write_text("[", encoding="utf-8")
    assert "not valid TOML" in said(doctor(path), "session", "problem")


def test_the_named_camera_is_tried_even_before_calibration(tmp_path, name, monkeypatch):
    camera = sitting.Camera(monkeypatch, np.zeros((720, 1280, 3), np.uint8))
    opened, open_camera = [], cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda n: opened.append(n) or open_camera(n))
    path = sitting.write_session(tmp_path, name, "camera = 2")
    checks = doctor(path)
    assert "gazewire calibrate" in said(checks, "p01", "problem")
    assert "camera 2 gives a picture" in said(checks, "p01", "ok")
    camera.picture = None
    assert "Plug it in" in said(doctor(path), "p01", "problem")
    assert (opened, camera.opened) == ([2, 2], 0)


@pytest.mark.parametrize(("serial", "status"), [("TPSP1-01", "ok"), ("other", "problem")])
def test_the_named_tracker_is_tried(tmp_path, name, monkeypatch, serial, status):
    device = tobii.Device(tobii.Eyes(tmp_path))
    device.serial = "TPSP1-01"
    tobii.install(monkeypatch, [device])
    body = f'[nodes.seat]\nkind = "tobii"\nserial = "{serial}"\nsearch_s = 0.5'
    assert serial in said(doctor(write_session(tmp_path, name, body)), "seat", status)


@pytest.mark.parametrize(("free_gib", "status"), [(3, "problem"), (12, "warning"), (40, "ok")])
def test_room_is_counted_for_all_viewers(tmp_path, name, monkeypatch, free_gib, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_gib * 2**30))
    path = write_session(tmp_path, name, '[nodes.made]\nkind = "simulated"\ncount = 4')
    assert f"{free_gib / 4:.1f} hours" in said(doctor(path), "disk", status)


def test_windows_is_given_the_firewall_rule_for_this_python(monkeypatch):
    program, rules = r"C:\Users\Zoé\Python312\python.exe", {}

    def netsh(command, **options):
        shown = rules.get(command[5].removeprefix("name="))
        return SimpleNamespace(stdout=f"Programm:   {shown}\r\n".encode("cp850") if shown else b"")

    monkeypatch.setattr(firewall, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(psutil.Process, "exe", lambda _: program)
    monkeypatch.setattr(subprocess, "run", netsh)
    rule = f'rule name="gazewire: keep LSL local" dir=in program="{program}"'
    assert said(doctor(), "firewall", "warning").endswith(f"add {rule} action=block")
    rules["gazewire: keep LSL local"] = program.replace("312", "311")
    assert firewall.firewall_advice("local")[0] == "warning"
    assert "action=allow" in firewall.firewall_advice("lab")[1]
    rules["gazewire: keep LSL local"] = program.lower()
    assert firewall.firewall_advice("local")[0] == "ok"
    status, text = firewall.firewall_advice("lab")
    assert status == "problem"
    assert text.endswith(f"delete {rule}")
