import shutil
import stat
import sys

import pytest

from gazewire import export, find_participant, train
from gazewire.nodes.sources.calibration import Calibration
from gazewire.nodes.summary.profile import Profile
from gazewire.stream.stage import Screen
from support import classes, gazewire_json, invoke, invoke_json
from support.live import Live, heard, marker_sender, write_session

OPTIONS = {"fps": 30, "sigma": 25}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """c0v1 is in a model. `=Zoë`, then `bob`, sat at one seat while that model ran."""
    folder = tmp_path_factory.mktemp("lab").resolve()
    name = folder.parent.name + folder.name
    manifest = classes.write_manifest(folder, clip=classes.viewers([0, 60], each=4))
    train(manifest, folder / "clip.model", **OPTIONS)
    Profile("=Zoë").write(folder / "a.profile")
    for person in ("=Zoë", "bob"):
        made = Calibration(source="lsl", screen=Screen((1280, 720)), participant=person)
        made.supersede(folder / "seat.calibration")
    markers = marker_sender(f"{name}-markers")
    body = f"""
        [nodes]
        seat = {{kind = "simulated", seconds = 600}}
        clock = {{kind = "clock", markers = "{name}-markers", fps = 30}}
        frames = {{kind = "sync"}}
        score = {{kind = "similarity", model = "clip.model"}}
        tables = {{kind = "csv"}}
    """
    with Live("run", write_session(folder, name, body), umask=0) as live:
        heard(markers)
        for marker in ("participant =Zoë", "start clip", "stop", "participant bob", "note over"):
            markers.push_sample([marker])
        live.says("over")
        export([live.stop()["recording"]], folder / "export")
    export([folder / "clip" / "c0v1-0.csv", folder / "clip" / "c0v2-0.csv"], folder / "plain")
    return folder


def by_kind(found, folder):
    kinds = {}
    for file in found.files:
        kinds.setdefault(file.kind, {})[file.path.relative_to(folder).as_posix()] = file
    return kinds


def test_a_reference_viewer_is_found_in_models_copies_manifests_and_exports(lab):
    found = find_participant("C0V1", [lab])
    kinds = by_kind(found, lab)
    assert set(kinds) == {"model", "model copy", "manifest", "gaze file", "table"}
    assert found.retrain == [lab / "clip.model"]
    assert len(kinds["model"]["clip.model"].others) == 7
    assert kinds["manifest"]["manifest.csv"].note == "lines 3"
    assert kinds["gaze file"]["clip/c0v1-0.csv"].others == []
    assert kinds["table"]["plain/samples.csv"].others == ["c0v2-0"]  # named after its file there
    assert not found.unread


def test_a_participant_is_found_in_recordings_profiles_calibrations_and_tables(lab):
    before = {path: path.read_bytes() for path in lab.rglob("*") if path.is_file()}
    kinds = by_kind(find_participant("=Zoe\u0308", [lab, lab / "recordings"]), lab)
    assert set(kinds) == {"recording", "reader profile", "calibration", "table"}
    assert [file.others for file in kinds["recording"].values()] == [["bob"]]
    assert [name[:6] for name in kinds["calibration"]] == ["seat-2"]  # the superseded one
    assert {name.split("/")[0] for name in kinds["table"]} == {"export", "results"}
    assert "recording" in by_kind(find_participant("bob", [lab]), lab)  # who began no trial
    assert "Nothing was deleted" in invoke("withdraw", "bob", lab).stdout
    assert before == {path: path.read_bytes() for path in lab.rglob("*") if path.is_file()}


def test_part_of_a_name_finds_nothing(lab):
    assert invoke_json("withdraw", "c0v", lab)["files"] == []


def test_a_model_that_knows_their_file_by_another_name_is_found(lab, tmp_path):
    shutil.copy(lab / "clip.model", tmp_path)
    text = f"file;viewer;class;stimulus\n{lab / 'clip' / 'c0v1-0.csv'};anna;a;clip\n"
    (tmp_path / "renamed.csv").write_text(text, encoding="utf-8")
    found = find_participant("anna", [tmp_path])
    assert [path.name for path in found.retrain] == ["clip.model"]
    assert "c0v1-0.csv" in [file.path.name for file in found.files]  # outside the folder


def test_a_file_that_cannot_be_searched_is_never_passed_over(lab, tmp_path):
    (tmp_path / "cut.model").write_bytes((lab / "clip.model").read_bytes()[:300])
    (tmp_path / "anna_face.avi").touch()
    (tmp_path / "hanna.avi").touch()
    found = gazewire_json("withdraw", "anna", cwd=tmp_path, check=False)
    assert [file["path"][-13:] for file in found["files"]] == ["anna_face.avi"]
    assert "cut.model" in found["unread"][0]
    assert invoke("withdraw", "anna", tmp_path).exit_code == 1


@pytest.mark.skipif(sys.platform == "win32", reason="files inherit their folder's rights")
def test_stored_gaze_is_its_owners_alone(lab):
    patterns = ("*.model", "*.profile", "*.calibration", "export/*", "results/*", "recordings")
    for pattern in (*patterns, "recordings/*.xdf", "recordings/assets/*"):
        modes = [stat.S_IMODE(path.stat().st_mode) for path in lab.glob(pattern)]
        assert modes, pattern
        assert not any(mode & 0o077 for mode in modes), pattern


def found_in(folder, participant):
    return {file.path.name: file for file in find_participant(participant, [folder]).files}


def test_what_a_session_keeps_elsewhere_is_searched(lab, tmp_path, monkeypatch):
    (recording,) = lab.glob("recordings/*.xdf")
    (tmp_path / "study").mkdir()
    (tmp_path / "study/session.toml").write_text(
        f"record = '{lab / 'recordings'}'\n[nodes.a]\ncalibration = '{lab / 'seat.calibration'}'\n"
        f"[nodes.b]\nprofile = '{lab / 'a.profile'}'\n",
        encoding="utf-8",
    )
    shutil.copy(recording, tmp_path / f"{recording.stem}-rescued.xdf")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    kinds = sorted(file.kind for file in found_in(tmp_path / "study", "=Zoë").values())
    assert kinds == ["calibration", "reader profile", "recording", "recording"]


def test_their_bids_files_are_found_under_a_changed_label(tmp_path):
    (tmp_path / "a.csv").write_text("time,x,y,participant\n0,9,9,p-07\n0,9,9,p-08\n")
    export(tmp_path / "a.csv", tmp_path / "bids", bids=True)
    theirs = [path.name for path in tmp_path.glob("bids/sub-p07/beh/*")]
    assert len(theirs) == 4
    assert set(found_in(tmp_path, "p-07")) == {"a.csv", "participants.tsv", *theirs}


def test_other_programs_files_and_saved_results_are_found(tmp_path):
    trial = '{"time_elapsed":9,"subject":"p07","webgazer_data":[{"x":1,"y":1,"t":1}]}'
    theirs = {
        "a.asc": "** CONVERTED FROM a.edf\nMSG\t10 participant p07\n",
        "studio.tsv": "Participant:\tp07\n\nTimestamp\tGazePointX\n",
        "jatos.txt": f"[{trial}]\n",
        "results.json": '{"results": [{"participant": "p07"}]}',
        "p07.csv": "time,x,y,subject\n0,9,9,1\n",
    }
    others = {"other.json": '["p070"]', "package.json": '{"webgazer": "3.3"}', "backup.zip": ""}
    for name, text in (theirs | others).items():
        (tmp_path / name).write_text(text)
    assert set(found_in(tmp_path, "p07")) == set(theirs)
    assert "backup.zip" in invoke("withdraw", "p07", tmp_path).stdout


def test_a_file_that_a_manifest_shares_out_is_not_called_theirs_alone(tmp_path):
    (tmp_path / "day.csv").write_text("time,x,y,participant\n0,9,9,seat\n")
    (tmp_path / "m.csv").write_text("file,viewer,class,stimulus\nday.csv,a,c,s\nday.csv,b,c,s\n")
    found = found_in(tmp_path, "a")
    assert "b" in found["day.csv"].others
    assert found["m.csv"].note == "lines 2"


def test_other_spellings_of_their_name_are_offered(tmp_path):
    rows = "".join(f"0,9,9,{name}\n" for name in ("p07", "P-7", "p08", "Zoé 07"))
    (tmp_path / "a.csv").write_text(f"time,x,y,participant\n{rows}", encoding="utf-8")
    assert find_participant("p07", [tmp_path]).similar == ["P-7"]
    assert "'Zoé 07'" in invoke("withdraw", "zoe", tmp_path).stdout


def test_another_persons_file_of_the_same_name_is_not_theirs(tmp_path):
    for name in ("anna", "ben"):
        (folder := tmp_path / name[::-1]).mkdir()
        (folder / "gaze.csv").write_text("time,x,y\n0,9,9\n")
        (folder / "m.csv").write_text(f"file,viewer,class,stimulus\ngaze.csv,{name},c,s\n")
    assert {file.path.parent.name for file in find_participant("ben", [tmp_path]).files} == {"neb"}


@pytest.mark.parametrize(
    ("written", "verdict"),
    [
        ("{here}/one/raw/gaze.csv", "theirs"),
        (r"One\RAW\Gaze.csv", "theirs"),
        ("/moved/since/one/raw/gaze.csv", "may be"),
        (r"D:\Renamed\second.csv", "may be"),
        ("raw/gaze.csv", "may be"),
        ("two/raw/gaze.csv", None),  # another's, which is no longer here
        ("/moved/since/two/raw/gaze.csv", None),
        ("/moved/since/other/gaze.csv", None),
    ],
)
def test_an_export_is_found_wherever_it_was_made(tmp_path, written, verdict):
    (tmp_path / "one/raw").mkdir(parents=True)
    for file in ("one/raw/gaze.csv", "second.csv"):
        (tmp_path / file).write_text("time,x,y\n0,1,1\n")
    rows = ["one/raw/gaze.csv,p07,a,clip", "second.csv,p07,a,b", "two/raw/gaze.csv,p08,a,clip"]
    (tmp_path / "m.csv").write_text("\n".join(["file,viewer,class,stimulus", *rows]))
    row = f"{written.format(here=tmp_path)},gaze,0,1,1"
    (tmp_path / "samples.csv").write_text(f"file,viewer,time,x,y\n{row}\n")
    tables = by_kind(find_participant("p07", [tmp_path]), tmp_path).get("table", {})
    expected = {"theirs": [("", [])], "may be": [("may be", ["gaze"])], None: []}[verdict]
    assert [(table.note[:6], table.others) for table in tables.values()] == expected
