import gzip
import json
import random

import numpy as np
import pytest

from gazewire.files import table_text
from gazewire.replay.formats import ReadOptions, read_gaze_file
from gazewire.stream.errors import GazewireError
from gazewire.stream.stage import Screen
from gazewire.stream.xdf_format import Tag, chunk, numbers_chunk
from support import data
from support.gaze_files import ASC_HEAD, GAZE_XML, PRO_LAB_HEAD, asc_block, pro_lab_rows, xdf
from support.senders import SENDERS

TIME = 100 + np.arange(1000) / 100
POINTS = np.column_stack([np.arange(1000.0), np.full(1000, 300.0)])


@pytest.fixture
def read(tmp_path):
    def read(content, name="gaze.dat", screen=None, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_gaze_file(tmp_path / name, ReadOptions(**options), screen)

    return read


def plain(times, header="time,x,y", rest="100,200"):
    return "\n".join([header, *(f"{time},{rest}" for time in times)])


def spans(track):
    return [(t.stimulus, round(t.start_s, 4), round(t.stop_s, 4)) for t in track.trials]


def test_swapped_rows_are_put_in_order(read):
    (track,) = read("time,x,y\n0,10,1\n0.6,30,1\n0.3,20,1\n0.9,40,\n0.9,50,1\n1.2,60,1").tracks
    np.testing.assert_array_equal(track.x, [10, 20, 30, np.nan, 50, 60])


def test_onset_is_zero_unless_time_is_on_another_clock(read):
    assert read(plain([2.5, 2.6])).tracks[0].onset_s == 0
    other = read(plain([9000.5, 9000.6]))
    assert other.tracks[0].onset_s == 9000.5
    assert "--onset" in other.warnings[0]
    assert read(plain([9000.5, 9000.6]), onset_s=9000).tracks[0].onset_s == 9000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (plain(range(0, 100, 4)), "--time-unit"),
        (plain(np.arange(40) / 2), "--time-unit"),
        (plain([0.1, 0.4], "time,x,y,duration", "100,200,250"), "--time-unit"),
        (plain([*np.arange(20) / 50] * 2), "line 22: time goes back"),
        (plain(np.arange(20) / 50, rest="0.4,0.6"), "--units normalized"),
        (plain([]), "no gaze samples"),
    ],
)
def test_doubtful_tables_are_refused(read, content, message):
    with pytest.raises(GazewireError, match=message):
        read(content)


def test_a_unit_in_the_header_is_used(read):
    assert read(plain([0, 4, 8], "Time (ms),X,Y")).tracks[0].time.tolist() == [0, 0.004, 0.008]


def test_any_table_is_read_by_options(read):
    rows = [f"{who};{clip};{t};100;50" for who in "AB" for clip in "uv" for t in (10, 20, 30)]
    file = read(
        "\n".join(["who;clip;at;gx;gy", *rows]),
        screen=Screen((800, 600)),
        time="at", x="gx", y="gy", time_unit="ms", origin="centre",
        trial_column="clip", participant_column="who",
    )  # fmt: skip
    assert [track.viewer for track in file.tracks] == ["A", "B"]
    track = file.tracks[1]
    assert (track.x[0], track.y[0]) == (500, 250)
    assert spans(track) == [("u", 0, 0.04), ("v", 2, 2.04)]
    assert track.time[3] == 2.01


@pytest.mark.parametrize("per_ms", [1, 1000])
def test_pro_lab_is_split_by_participant_and_recording(read, monkeypatch, per_ms):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", 2000)
    stamps = np.arange(1000, 1400, 10) * per_ms
    people = [("P1", "R1", "beach", 10), ("P2", "R2", "golf", 20), ("P1", "R3", "golf", 30)]
    content = PRO_LAB_HEAD + "".join(pro_lab_rows(*one[:3], stamps, one[3], 5) for one in people)
    tracks = read(content).tracks
    assert [(t.viewer, t.trials[0].participant, set(t.x), *spans(t)) for t in tracks] == [
        ("P1", "P1", {10}, ("beach", 1, 1.4)),
        ("P2", "P2", {20}, ("golf", 1, 1.4)),
        ("P1-2", "P1", {30}, ("golf", 1, 1.4)),
    ]
    assert [track.x[0] for track in read(content, participant="P1").tracks] == [10, 30]
    with pytest.raises(GazewireError, match="no participant 'P9'"):
        read(content, participant="P9")


def test_unnamed_pro_lab_recordings_are_split_where_time_restarts(read):
    rows = [pro_lab_rows("", "", clip, range(0, 3000, 10), 10, 5) for clip in ("beach", "golf")]
    tracks = read(PRO_LAB_HEAD + "".join(rows), markers={"golf": "start lawn"}).tracks
    assert [spans(track) for track in tracks] == [[("beach", 0, 3)], [("lawn", 0, 3)]]


def test_asc_follows_each_blocks_eyes(read, monkeypatch):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", 100)
    blink, left, right = (".", ".", 0), (100, 200, 900), (300, 400, 900)
    content = ASC_HEAD + "".join(
        [
            asc_block(1000, "LEFT", [blink, left]),
            asc_block(2000, "RIGHT", []),
            asc_block(3000, "LEFT\tRIGHT", [left + right, blink + right, blink + blink]),
            asc_block(4000, "RIGHT", [right], promises="\tVEL\tHTARGET\tINPUT"),
            asc_block(5000, "LEFT\tRIGHT", [(*left, 127.0)]),
        ]
    )
    for saved in (content, content.replace("\t", " "), gzip.compress(content.encode())):
        file = read(saved)
        np.testing.assert_array_equal(file.tracks[0].x, [np.nan, 100, 200, 300, np.nan, 300, 100])
        assert file.screen_px == (1280, 720)
        assert not file.warnings


def test_asc_messages_become_trials(read):
    rows = [(100, 200, 900)] * 50
    content = ASC_HEAD + (
        f"MSG\t990 TRIALID 1\n{asc_block(1000, 'LEFT', rows)}MSG\t1026 6 SYNCTIME\n"
        "MSG\t1101 !V TRIAL_VAR stimulus beach\nMSG\t1102 TRIAL_RESULT 0\n"
        f"MSG\t1990 TRIALID 2\n{asc_block(2000, 'LEFT', rows)}"
        "MSG\t2010 CLIP golf\nMSG\t2050 DONE\n"
    )
    assert spans(read(content).tracks[0]) == [("beach", 1.02, 1.1), ("2", 2, 2.1)]
    own = read(content, markers={"CLIP": "start", "DONE": "stop"})
    assert spans(own.tracks[0]) == [("golf", 2.01, 2.05)]


def test_a_broken_asc_sample_is_left_out_and_reported(read):
    content = ASC_HEAD + asc_block(1000, "LEFT", [(100, 200, 900)] * 3)
    file = read(content[: content.rindex("200") + 2])
    assert file.tracks[0].y.tolist() == [200, 200]
    assert "line 9" in file.warnings[0]


def test_an_asc_of_events_alone_gives_fixations(read):
    (track,) = read(ASC_HEAD + "EFIX R   1000\t1198\t200\t  512.5\t  384.0\t   900\n").tracks
    assert (track.time[0], track.x[0], track.duration[0]) == (1, 512.5, 0.2)


def test_gazepoint_fixations_are_told_from_samples(read):
    (track,) = read(
        "TIME(2020/01/01),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,BPOGX,BPOGY,BPOGV\n"
        "0.3,0.25,0.5,0.1,0.2,1,1,0.9,0.9,1\n0.7,0.75,0.5,0.4,0.3,2,1,0.9,0.9,1\n"
    ).tracks
    assert [*track.time, *track.x, *track.duration] == [0.1, 0.4, 0.25, 0.75, 0.2, 0.3]


def test_jspsych_reads_alike_from_json_and_csv(read):
    points = [{"x": 10, "y": 20, "t": 50}]
    trials = [{"time_elapsed": 1000}, {"time_elapsed": 3000, "webgazer_data": points}]
    cell = json.dumps(points).replace('"', '""')
    for saved in (json.dumps(trials), f'time_elapsed,webgazer_data\n1000,\n3000,"{cell}"\n'):
        (track,) = read(saved).tracks
        assert (track.time.tolist(), spans(track)) == ([1.05], [("trial-1", 1, 3)])


def test_bids_inherits_its_sidecars(read, tmp_path):
    physio = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "SamplingFrequency": 100,
        "StartTime": -1,
        "x_coordinate": {"Units": "pixel"},
    }
    shown = {"ScreenResolution": [800, 600], "ScreenOrigin": ["bottom", "left"]}
    (tmp_path / "task-a_physio.json").write_text(json.dumps(physio))
    (tmp_path / "task-b_physio.json").write_text(json.dumps({"SamplingFrequency": "other"}))
    (tmp_path / "task-a_events.json").write_text(json.dumps({"StimulusPresentation": shown}))
    (tmp_path / "sub-7").mkdir()
    content = gzip.compress(b"5000\t10\t100\n5010\tn/a\tn/a\n")
    (track,) = read(content, "sub-7/sub-7_task-a_recording-eye1_physio.tsv.gz").tracks
    assert (track.viewer, track.time.round(9).tolist(), track.y[0]) == ("7", [-1, -0.99], 500)
    with pytest.raises(GazewireError, match="needs its"):
        read(content, "sub-7/sub-7_task-c_physio.tsv.gz")


def test_xdf_markers_and_gaze_meet_on_the_recorders_clock(read):
    markers = [(601, "participant A"), (602, "start beach"), (603, "frame 7"), (604, "END")]
    offsets = [(100 + n, 500.4 if n == 3 else 500) for n in range(9)]
    (track,) = read(xdf(TIME, POINTS, markers, offsets=offsets), markers={"END": "stop"}).tracks
    np.testing.assert_array_equal(track.time, TIME + 500)  # the declared 600 Hz is not believed
    assert (spans(track), track.trials[0].participant) == ([("beach", 602, 604)], "A")
    assert [(at, marker.numbers) for at, marker in track.markers] == [(603, (7,))]


def test_xdf_clock_reset_is_undone(read):
    stamps = np.where(TIME < 105, TIME, TIME - 100)
    offsets = [(101, 0), (104, 0), (6, 100), (9, 100)]
    np.testing.assert_allclose(read(xdf(stamps, POINTS, offsets=offsets)).tracks[0].time, TIME)


def test_xdf_cut_in_its_footer_or_with_an_empty_stream_loses_nothing(read):
    empty = chunk(Tag.STREAM_HEADER, GAZE_XML.replace("Tracker", "Idle").encode(), 3)
    (track,) = read(xdf(TIME, POINTS, more=empty)[:-10]).tracks
    np.testing.assert_array_equal(track.x, POINTS[:, 0])


def test_xdf_zeroed_in_the_middle_says_what_is_missing(read):
    content = bytearray(xdf(TIME, POINTS, [(101, "start beach"), (109, "stop")]))
    content[12_000:16_000] = bytes(4000)
    file = read(bytes(content))
    (track,) = file.tracks
    np.testing.assert_array_equal(track.time, TIME[track.x.astype(int)])
    gap = np.diff(track.time).argmax()
    begin, end = track.time[gap : gap + 2] - 100
    assert 1 < end - begin < 3
    assert f"no samples from {begin:.2f} s to {end:.2f} s" in file.warnings[-1]
    assert track.trials[0].partial


def test_xdf_with_two_trackers_keeps_them_apart(read):
    second = chunk(Tag.STREAM_HEADER, GAZE_XML.replace("Tracker", "Seat2").encode(), 3)
    markers = [(101, "@Seat2 start beach"), (102, "stop")]
    content = xdf(TIME, POINTS, markers, more=second + numbers_chunk(3, TIME, POINTS + 1))
    found = [(track.viewer, track.x[0], len(track.trials)) for track in read(content).tracks]
    assert found == [("Tracker", 0, 0), ("Seat2", 1, 1)]
    assert [track.x[0] for track in read(content, stream="Seat2").tracks] == [1]


def test_xdf_of_a_scene_camera_is_refused(read):
    with pytest.raises(GazewireError, match="scene camera"):
        read(xdf([1], [[5, 6]], xml=SENDERS["neon"].xml))


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        junk = [b"", b'"', b"\n", b"\t", b",", b"-", b"1e308", b"nan", b"\0" * 9, rng.randbytes(4)]
        content[at : at + rng.choice([0, 1, 1, 8, 200])] = rng.choice(junk)
    return bytes(content[: rng.choice([None, None, rng.randrange(len(content) + 1)])])


def fuzz_samples():
    trials = [{"time_elapsed": 90, "stimulus": "a", "webgazer_data": [{"x": 1, "y": 2, "t": 3}]}]
    markers = [(100.1, "start a"), (100.2, "frame 3")]
    yield xdf(TIME[:60], POINTS[:60], markers, offsets=[(100 + n, 1) for n in range(5)])
    yield (ASC_HEAD + "MSG\t9 TRIALID 1\n" + asc_block(10, "LEFT\tRIGHT", [(5,) * 6] * 9)).encode()
    yield (PRO_LAB_HEAD + pro_lab_rows("P", "R", "a", range(0, 90, 10), 5, 6)).encode()
    yield plain(np.arange(9) / 9, "time,x,y,duration", "100,200,0.1").encode()
    yield json.dumps(trials * 2).encode()
    for kind in ("gazepoint", "pupil-core", "tobii-sdk", "tobii-studio-2", "tobii-studio-3"):
        first = min(data(f"formats/{kind}").iterdir())
        yield b"".join(first.read_bytes().splitlines(keepends=True)[:12])


@pytest.mark.filterwarnings("error")
def test_damaged_files_give_ordered_gaze_or_a_clear_error(read, seed=0, rounds=40):
    rng, outcomes = random.Random(seed), set()
    for content in fuzz_samples():
        for _ in range(rounds):
            try:
                tracks = read(damaged(content, rng)).tracks
                assert all((np.diff(track.time) >= 0).all() for track in tracks)
                outcomes.add("read")
            except GazewireError as error:
                assert "gaze.dat" in str(error)
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_bids_takes_no_sidecar_of_another_recording_and_sizes_up_unstated_units(read, tmp_path):
    physio = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "SamplingFrequency": 100,
        "x_coordinate": {"Units": "a.u."},
    }
    (tmp_path / "emg_recording-eye1_physio.json").write_text(json.dumps(physio))
    physio["Columns"] = ["timestamp", "y_coordinate", "x_coordinate"]
    (tmp_path / "search_recording-eye1_physio.json").write_text(json.dumps(physio))
    file = read("0\t900\t500\n10\t900\t500\n", "emg_recording-eye1_physio.tsv")
    assert (file.units, file.tracks[0].x[0]) == ("px", 900) and "pixels" in file.warnings[0]


def test_an_xdf_stream_without_units_is_read_only_where_its_values_show_them(read):
    xml = GAZE_XML.replace("pixels", "")
    for point, units in (([900, 500], "px"), ([0.5, 0.4], "normalized")):
        file = read(xdf(TIME, [point] * 1000, xml=xml))
        assert file.units == units and "does not give the units" in file.warnings[0]
    for point in ([12, 7], [-0.2, 0.1], [-300, 200]):
        with pytest.raises(GazewireError, match="--units"):
            read(xdf(TIME, [point] * 1000, xml=xml))


def test_jspsych_as_servers_and_scripts_save_it(read):
    points = [{"x": 10, "y": 20, "t": at} for at in range(8000)]
    trials = [{"consent": True}, {"time_elapsed": 9000, "webgazer_data": points}]
    one, other = ([trials[0], trials[1] | {"subject": who}] for who in "ab")
    lines = read(f"{json.dumps(one)}\n{json.dumps(other)}\n")
    assert [(track.viewer, len(track.time)) for track in lines.tracks] == [("a", 8000), ("b", 8000)]
    cell = json.dumps(points).replace('"', '""')
    table = f'stimulus,time_elapsed,webgazer_data\nconsent,,\n"<p>two\nlines</p>",9000,"{cell}"\n'
    assert len(read(table).tracks[0].time) == 8000


def test_pupil_core_stamps_that_step_back_are_sorted(read):
    times = [*np.arange(50) / 100, *(0.205 + np.arange(50) / 100)]
    content = plain(times, "gaze_timestamp,confidence,norm_pos_x,norm_pos_y", "1,0.5,0.5")
    assert read(content).tracks[0].time.tolist() == sorted(times)


@pytest.mark.parametrize(
    "header",
    [
        "Eyetracker timestamp,Gaze point X,Gaze point Y,Event",
        "EyeTrackerTimestamp,GazePointX (ADCSpx),GazePointY (ADCSpx),StudioEvent",
    ],
)
def test_a_tobii_export_may_have_only_the_trackers_clock(read, header):
    content = plain(range(7_000_000, 7_100_000, 10_000), header, "100,200,") + "\n,,,MovieEnd\n"
    np.testing.assert_allclose(read(content).tracks[0].time, 7 + np.arange(10) / 100)


def test_webgazer_gaze_carries_its_last_validations_error(read):
    looked = {"webgazer_data": [{"x": 10, "y": 20, "t": 50}]}
    dots = [{"x": 30, "y": 0, "r": 40}, {"x": None, "y": None, "r": None}]
    trials = [looked, {"average_offset": dots}, looked]
    saved = [trial | {"time_elapsed": 1000 * n} for n, trial in enumerate(trials, 1)]
    (track,) = read(json.dumps(saved)).tracks
    assert [(time, marker.numbers) for time, marker in track.markers] == [(0, (150,)), (2, (50,))]


def test_bids_as_drafts_of_the_standard_had_it(read, tmp_path):
    def with_origin(origin):
        physio = {
            "Columns": ["time", "x_coordinate", "y_coordinate"],
            "SamplingFrequency": 100,
            "SampleCoordinateUnits": "pixel",
            "EnvironmentCoordinates": origin,
        }
        (tmp_path / "sub-1_physio.json").write_text(json.dumps(physio))
        return read("0\t1\t2\n0.01\t1\t2\n0.02\t1\t2\n5\t1\t2\n", "sub-1_physio.tsv")

    for origin in ("top-left", ["0,0", "top left"], "n/a"):
        assert with_origin(origin).tracks[0].time.tolist() == [0, 0.01, 0.02, 5]
    with pytest.raises(GazewireError, match="--y-direction"):
        with_origin("center")


@pytest.mark.parametrize("column", ["participant", "Subject", "participant_id", "viewer"])
@pytest.mark.parametrize(
    "header",
    [
        "time_us,x,y",
        "device_time_stamp,left_gaze_point_on_display_area_x,left_gaze_point_on_display_area_y",
    ],
)
def test_people_in_one_table_are_never_merged(read, header, column):
    rows = [f"{n * 10_000},{x},5,{who}" for n in range(9) for who, x in (("a", 10), ("b", 20))]
    tracks = read("\n".join([f"{header},{column}", *rows])).tracks
    assert [(track.viewer, set(track.x)) for track in tracks] == [("a", {10}), ("b", {20})]


def test_a_name_given_once_holds_for_all_rows_below_it(read, monkeypatch):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", 50)
    rows = [f"{n / 50},10,10,{'' if n else who}" for who in "ab" for n in range(20)]
    tracks = read("\n".join(["time,x,y,participant", *rows])).tracks
    assert [(track.viewer, len(track.time)) for track in tracks] == [("a", 20), ("b", 20)]


def test_neon_gaze_is_not_on_a_screen(read):
    header = "timestamp [ns],gaze x [px],gaze y [px],worn"
    assert not read(plain([0, 5_000_000], header, "800,600,1")).on_screen


def test_signs_of_another_origin_or_of_numbers_for_lost_gaze_are_reported(read):
    def table(*points):
        return "time,x,y\n" + "".join(f"{n / 50},{points[n % 2]}\n" for n in range(60))

    assert "--origin centre" in read(table("-200,-90", "300,80")).warnings[0]
    assert not read(table("-200,-90", "300,80"), screen=Screen((8, 6)), origin="centre").warnings
    assert "lost gaze" in read(table("0,0", "300,80")).warnings[0]
    assert np.isnan(read(table("-32768,-32768", "1e8,1e8")).tracks[0].x).all()


def test_fractions_under_tobii_studios_column_names_are_not_taken_for_pixels(read):
    content = plain(range(0, 300, 10), "Timestamp,GazePointX,GazePointY", "0.4,0.6")
    with pytest.raises(GazewireError, match="--units normalized"):
        read(content)


def test_pro_lab_without_sensor_or_validity_leaves_out_the_mouse(read):
    header = "Recording timestamp,Gaze point X,Gaze point Y,Mouse position X\n"
    (track,) = read(header + "0,10,10,\n5,,,77\n10,,,\n20,30,10,\n").tracks
    assert track.time.tolist() == [0, 0.01, 0.02]


def test_asc_with_decimal_commas_and_a_number_for_a_lost_eye(read):
    rows = [("100,5", "200,0", "900,0", -32768, -32768, 0)] * 3
    ending = "MSG\t1100,5 !V TRIAL_VAR stimulus a name that is long enough\n"
    file = read(ASC_HEAD + asc_block(1000, "LEFT\tRIGHT", rows) + ending)
    assert (file.tracks[0].x.tolist(), file.messages[-1][0]) == ([100.5] * 3, 1.1005)


def test_asc_fixations_follow_a_change_of_eye(read):
    blocks = [[("L", 1000), ("R", 1001), ("L", 1300)], [("R", 5000)], [("L", 9000)]]
    content = ASC_HEAD + "".join(
        "START\t1 \tLEFT\n" + "".join(f"EFIX {eye} {at}\t0\t200\t5\t5\t9\n" for eye, at in block)
        for block in blocks
    )
    assert read(content).tracks[0].time.tolist() == [1, 1.3, 5, 9]


def test_jspsych_takes_people_and_stimuli_from_the_named_properties(read):
    points = [{"x": 10, "y": 20, "t": 50}]
    trials = [{"time_elapsed": 90, "webgazer_data": points, "run": n, "clip": "a"} for n in (7, 8)]
    cell = json.dumps(points).replace('"', '""')
    table = "time_elapsed,webgazer_data,run,clip\n" + "".join(f'90,"{cell}",{n},a\n' for n in "78")
    for saved in (json.dumps(trials), table):
        tracks = read(saved, participant_column="run", trial_column="clip").tracks
        assert [(t.viewer, t.trials[0].stimulus) for t in tracks] == [("7", "a"), ("8", "a")]
        with pytest.raises(GazewireError, match="'who'"):
            read(saved, participant_column="who")


@pytest.mark.parametrize("mark", ",.")
def test_the_decimal_mark_of_early_rows_holds_for_later_ones(read, monkeypatch, mark):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", 200)
    rows = [f"{n / 8:.3f};100;200".replace(".", mark) for n in range(80)]
    assert read("\n".join(["time;x;y", *rows])).tracks[0].time[-1] == 9.875


@pytest.mark.parametrize("unnamed", ["", "NA"])
def test_rows_from_before_a_subject_is_named_are_no_second_person(read, unnamed):
    (track,) = read(f"time,x,y,subject\n0,9,9,{unnamed}\n0.1,9,9,p01\n0.2,9,9,p01\n").tracks
    assert len(track.time) == 3
