"""Recordings that were cut, damaged or altered afterwards."""

import json
import os
import struct
import uuid

import numpy as np
import psutil
import pytest

from gazewire.replay.recording import Recording
from gazewire.replay.xdf import read_xdf
from gazewire.stream import xdf_format as xdf
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Gap
from gazewire.stream.rows import Rows
from gazewire.study.replay import replay_recording
from support import wait_for
from support.faults import ROUNDS, Rig, seeds
from support.live import Client, recorded


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("whole"), f"t{uuid.uuid4().hex[:8]}") as rig:
        for marker in ("start clip", "stop") * 2 + ("start clip",):
            rig.mark(marker)
        rig.records("score")
        rig.flow(1)
        rig.mark("stop")
        rig.stop()
    return rig


def chunks(data):
    """Start, end, stream name and body of each chunk of samples, read the slow way."""
    names, at = {}, len(xdf.MAGIC)
    while at < len(data):
        inside = at + 1 + data[at]
        end = inside + int.from_bytes(data[at + 1 : inside], "little")
        tag, stream = struct.unpack_from("<HI", data, inside)
        if tag == xdf.Tag.STREAM_HEADER:
            names[stream] = data[inside + 6 : end].split(b"name>")[1][:-2].decode().split("/", 1)[1]
        elif tag == xdf.Tag.SAMPLES:
            yield at, end, names[stream], data[inside + 2 : end]
        at = end


def samples(name, body):
    """A chunk's stream id, and its samples as lists of numbers or as events."""
    at = 5 + body[4]
    count, found = int.from_bytes(body[5:at], "little"), []
    if not name.endswith("/events"):
        table = np.frombuffer(body[at:], np.uint8).reshape(count, -1)[:, 9:]
        found = table.copy().view("<f8").tolist()
    while len(found) < count:
        text = at + 10 + body[at + 9]
        at = text + int.from_bytes(body[at + 10 : text], "little")
        found.append(json.loads(body[text:at]))
    return int.from_bytes(body[:4], "little"), found


def gaze_in(data, wanted):
    found = (samples(n, body)[1] for a, b, n, body in chunks(data) if "seat" in n and wanted(a, b))
    return {row[-3] for rows in found for row in rows}


def gaze_read(path):
    items = [item for _, items in Recording(path).read(["gaze"]) for item in items]
    return {time for item in items if isinstance(item, Rows) for time in item.time}, items


@seeds
def test_a_recording_cut_at_any_byte_has_all_its_whole_chunks(rig, seed):
    data, path = rig.path.read_bytes(), rig.path.with_name("cut.xdf")
    rng, bounds = np.random.default_rng(seed), [start for start, *_ in chunks(data)]
    edge = rng.choice(bounds)
    opened_in_pyxdf = 0
    sweep = 400 if ROUNDS > 1 else 8  # every byte of a chunk's head, and far into its body
    for size in (*rng.integers(bounds[0], len(data), 12), *range(edge - 1, edge + sweep)):
        path.write_bytes(data[:size])
        whole = gaze_in(data, lambda _, end, size=size: end <= size)
        assert gaze_read(path)[0] == whole
        replay_recording(path, check=True)
        # pyxdf raises at a cut inside a stream's header or a chunk's tag.
        if any(start + 12 <= size <= end for start, end, *_ in chunks(data)):
            seats = (columns for stream, columns in recorded(path).items() if "seat" in stream)
            assert {time for columns in seats for time in columns["time"]} >= whole
            opened_in_pyxdf += 1
    assert opened_in_pyxdf
    path.write_bytes(data[: rng.integers(200)])
    with pytest.raises(GazewireError, match=r"cut\.xdf"):
        replay_recording(path)


@seeds
def test_a_recorder_killed_in_the_middle_of_a_write_misleads_no_node(tmp_path, name, seed):
    def ends_of_results():
        found = chunks(rig.path.read_bytes().rpartition(xdf.BOUNDARY)[0] + xdf.BOUNDARY)
        return [end for _, end, n, body in found if n == "words/events" and b'"result"' in body]

    with Rig(tmp_path, name, seed) as rig:
        workers = rig.workers()
        rig.mark("start clip")
        rig.markers.push_sample(["stop"])
        end = wait_for(ends_of_results, "the trial's result")[0]
        workers["recorder"].suspend()
        wait_for(lambda: workers["recorder"].status() == psutil.STATUS_STOPPED)
        os.truncate(rig.path, end)  # a write has the events first, and then the rows before them
        rig.kill("words")
        client = Client(f"{name}/words")
        rig.mark("start clip")
        wait_for(lambda: any(row["trial"] == 1 for row in client.rows()), "words to catch up")
        rig.kill("recorder")
        rig.mark("stop")
        outcome = rig.stop()
    rig.assert_undisturbed(outcome)
    assert not rig.items("words", Gap)


@seeds
def test_a_recording_zeroed_in_the_middle_says_what_is_missing(rig, seed, caplog):
    data, path = rig.path.read_bytes(), rig.path.with_name("zeroed.xdf")
    rng = np.random.default_rng(seed)
    after_headers = data.index(xdf.BOUNDARY, data.rindex(b"<channel_count>"))
    last_gaze = max(start for start, _, name, _ in chunks(data) if "seat" in name)
    for start in rng.integers(after_headers, last_gaze - 4096, 6):
        stop = start + 4096
        path.write_bytes(data[:start] + bytes(4096) + data[stop:])
        resumes = data.find(xdf.BOUNDARY, stop) % len(data)
        times, items = gaze_read(path)
        assert times >= gaze_in(
            data, lambda a, b, span=(start, resumes): b <= span[0] or a >= span[1]
        )
        is_whole = len(times) == len(gaze_read(rig.path)[0])
        assert is_whole or resumes > last_gaze or any(isinstance(item, Gap) for item in items)
        caplog.clear()
        replay_recording(path, check=True)
        assert "damaged" in caplog.text


def test_a_write_that_spans_many_blocks_is_not_taken_for_a_loss(rig, monkeypatch):
    whole = replay_recording(rig.path, check=True)
    monkeypatch.setattr(
        "gazewire.replay.recording.read_xdf", lambda path, size=200: read_xdf(path, size)
    )
    assert replay_recording(rig.path, check=True) == whole


def is_result(sample):
    return sample.get("name") == "result"


def nudged(sample):
    if isinstance(sample, dict):
        return sample | {"values": sample["values"] | {"coverage": 0.123}}
    return [*sample[:-4], np.nan_to_num(sample[-4]) + 1e-6, *sample[-3:]]


CHANGES = {
    "altered": lambda sample: [nudged(sample)],
    "removed": lambda sample: [],
    "added": lambda sample: [sample, nudged(sample)],
}


@seeds
@pytest.mark.parametrize("cut_short", [False, True])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("stream", ["score", "words", "score/events", "words/events"])
def test_check_fails_on_changed_results(rig, stream, change, cut_short, seed):
    data, path = rig.path.read_bytes(), rig.path.with_name("changed.xdf")
    places = [
        (start, end, *samples(name, body))
        for start, end, name, body in chunks(data)
        if name == stream
    ]
    in_early_trial = [
        (place, index)
        for place in places
        for index, sample in enumerate(place[3])
        if (is_result(sample) if isinstance(sample, dict) else sample[0] < 2)
    ]
    if stream.endswith("/events"):
        in_early_trial = in_early_trial[: 2 * len(rig.senders)]
    rng = np.random.default_rng(seed)
    (start, end, number, found), index = in_early_trial[rng.integers(len(in_early_trial))]
    found[index : index + 1] = CHANGES[change](found[index])
    if stream.endswith("/events"):
        chunk = xdf.strings_chunk(number, [(1.0, json.dumps(e).encode()) for e in found])
    else:
        chunk = xdf.numbers_chunk(number, np.ones(len(found)), np.array(found)) if found else b""
    rest = data[end : data.index(b'"ended":true') - 1000] if cut_short else data[end:]
    path.write_bytes(data[:start] + data[start:end] + rest)
    replay_recording(path, check=True)
    path.write_bytes(data[:start] + chunk + rest)
    with pytest.raises(GazewireError, match=f"differs from the recording: {stream[:5]}"):
        replay_recording(path, check=True)
