import pytest

from gazewire.session import load_session
from gazewire.session.wiring import Wiring
from gazewire.stream.errors import GazewireError
from support.live import SCREEN

GOOD = f"""name = "étude"
{SCREEN}
[stimuli.beach]
fps = 25

[nodes.p01]
kind = "lsl"
stream = "Größe"
units = "pixels"

[nodes.clock]
kind = "clock"
markers = "Experiment"

[nodes.frames]
kind = "sync"
inputs = ["p01", "clock"]
window = 2
"""


def plan_of(folder, text, encoding="utf-8"):
    path = folder / "session.toml"
    path.write_bytes(text.encode(encoding))
    return Wiring(load_session(path)).plan()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding):
    plan = plan_of(tmp_path, GOOD.replace("\n", "\r\n"), encoding)
    assert (plan.name, plan.nodes["p01"].settings["stream"]) == ("étude", "Größe")


def test_defaults_are_resolved(tmp_path):
    plan = plan_of(tmp_path, GOOD.replace('inputs = ["p01", "clock"]', ""))
    assert plan.nodes["frames"].inputs == ["p01", "clock"]
    assert plan.nodes["recorder"].inputs == ["p01", "clock", "frames"]
    assert plan.nodes["p01"].settings["patience_s"] == 2
    assert (plan.stage.clip("beach").fps, plan.stage.clip("other").fps) == (25, 30)
    assert plan.network == "local"
    assert load_session(tmp_path / "session.toml").record == tmp_path.resolve() / "recordings"


def test_a_name_that_only_begins_with_a_tilde_is_beside_the_file(tmp_path):
    plan = plan_of(tmp_path, GOOD.replace("fps = 25", 'file = "~$draft.txt"'))
    assert plan.stage.clip("beach").file.name == "~$draft.txt"


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("window", "windw", ["[nodes.frames]", "'windw'", "'window'"]),
        ("inputs", "input", ["[nodes.frames]", "'input'", "'inputs'"]),
        ("name =", "nam =", ["'nam'", "'name'"]),
        ("[stimuli.", "[stimulus.", ["'stimulus'", "'stimuli'"]),
        ("distance_mm", "distance", ["screen", "'distance'", "'distance_mm'"]),
        ("fps", "FPS", ["[stimuli.beach]", "'FPS'", "'fps'"]),
        ("window = 2", 'window = "2"', ["`window`", "a whole number"]),
        ("window = 2", "window = -1", ["`window`", ">= 0"]),
        ("fps = 25", "fps = nan", ["`fps`"]),
        ("[1280, 720]", "[1280]", ["screen.pixels", "2"]),
        ('["p01", "clock"]', '"p01"', ["`inputs`", "a list"]),
        ('"pixels"', '"pixel"', ["`units`", "'pixel'", "'pixels'"]),
        ('stream = "Größe"', "", ["[nodes.p01]", "'stream'"]),
        ('"sync"', '"synch"', ["[nodes.frames]", "'synch'", "'sync'"]),
        ('kind = "sync"', 'knd = "sync"', ["[nodes.frames]", "'kind'"]),
        ('"sync"', '"nowhere:Node"', ["[nodes.frames]", "nowhere"]),
        ('"sync"', '"json:loads"', ["not a subclass"]),
        ('["p01", ', '["p1", ', ["`inputs`", "'p1'", "'p01'"]),
        ('["p01", ', '["frames", ', ["frames gives frames", "takes gaze", "'p01'"]),
        ('["p01", ', "[", ["no input that gives gaze", "'p01'"]),
        ('units = "pixels"', 'inputs = ["clock"]', ["[nodes.p01]", "no `inputs`"]),
        ("window = 2", '[nodes.other]\nkind = "clock"', ["clock and other"]),
        ("window = 2", '[nodes.score]\nkind = "similarity"\nmodel = "no.model"', ["no.model"]),
        ('"Experiment"', '"Experiment"\nnames = {go = "begin"}', ["`names`", "'begin'", "start"]),
        ('"étude"', '"a/b"', ["`name`", "/"]),
        ('"Größe"', '"C:\\Users\\x"', ["line 12", "single quotes"]),
        ("window = 2", "window = 2\nwindow = 3", ["not valid TOML", "line 23"]),
        ('"pixels"', "“pixels”", ["line 13", "`units = “pixels”`", "straight quotes"]),
        ('"pixels"', "pixels", ["`units = pixels`", "text needs quotes"]),
        ("window = 2", "window = " + "9" * 5000, ["not valid TOML"]),
        ('["p01", ', '["left", ', ["no node 'left'. Valid: clock, p01."]),
        ("fps = 25", 'file = "a\\u0000"', ["[stimuli.beach]", "cannot be a file's name"]),
        ("window = 2", "a = " + "[" * 5000, ["nested too deeply"]),
        ("window = 2", "#" * 2**20, ["1 MiB"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_is_named_with_the_nearest_remedy(tmp_path, right, wrong, said):
    assert right in GOOD
    with pytest.raises(GazewireError) as refusal:
        plan_of(tmp_path, GOOD.replace(right, wrong))
    message = str(refusal.value)
    assert message.startswith(str(tmp_path / "session.toml"))
    assert "\n" not in message
    assert all(part in message for part in said), message
