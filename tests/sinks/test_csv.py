import csv
import tracemalloc

import pytest

from gazewire.sinks.csv import CsvSink
from gazewire.stream.errors import GazewireError
from support.sinks import found_partial, open_sink, scored_trial


@pytest.fixture
def sink(tmp_path):
    opened = CsvSink(path=tmp_path / "out")
    open_sink(opened)
    yield opened
    opened.close()


def table(sink, name):
    sink.tick()
    with (sink.folder / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_rows_are_labelled_exact_and_readable_while_the_session_runs(sink):
    mixed = zip(scored_trial("p01"), scored_trial("p02", trial=4), strict=True)
    sink.write("score", [item for pair in mixed for item in pair])
    rows = table(sink, "score.csv")
    label = {"viewer": "p01", "participant": "anna", "trial": "0", "stimulus": "beach"}
    assert rows[0] == label | {"time": "0.0", "score": "", "frame": "0"}
    assert float(rows[1]["score"]) == 1 / 3
    assert [(row["viewer"], row["trial"]) for row in rows[3:]] == [("p02", "4")] * 3
    verdict = label | {"time": "1.0", "event": "verdict", "key": "verdict", "value": "expert"}
    assert verdict in table(sink, "score.events.csv")


def test_results_are_one_line_a_trial_even_when_a_later_one_has_more_keys(sink):
    sink.write("score", scored_trial())
    sink.write("score", scored_trial(trial=1, partial=True, sentences=[1, 2]))
    sink.write("score", scored_trial(trial=2))
    results = table(sink, "score.results.csv")
    assert [(r["partial"], r["similarity.novice"], r["sentences"]) for r in results] == [
        ("false", "0.25", ""),
        ("true", "0.25", "[1,2]"),
        ("false", "0.25", ""),
    ]


def test_a_correction_changes_one_trials_line_and_later_lines_follow_it(sink):
    sink.write("score", [*scored_trial(), *scored_trial("p02"), *scored_trial(trial=1)])
    sink.write("score", [found_partial(trial=0), *scored_trial(trial=2)])
    lines = [(r["viewer"], r["trial"], r["partial"]) for r in table(sink, "score.results.csv")]
    assert lines == [
        ("p01", "0", "true"), ("p01", "1", "false"), ("p02", "0", "false"), ("p01", "2", "false"),
    ]  # fmt: skip


def test_a_new_column_keeps_the_earlier_lines_whole(sink):
    awkward = {"text": 'a "b",\r\nc\n', "long": "x" * 200_000}
    sink.write("score", scored_trial(**awkward))
    sink.tick()
    before = (sink.folder / "score.results.csv").read_bytes().split(b"\r\n", 1)[1]
    sink.write("score", scored_trial(trial=1, new=1))
    sink.tick()
    header, lines = (sink.folder / "score.results.csv").read_bytes().split(b"\r\n", 1)
    assert header.endswith(b",text,long,new")
    assert lines.startswith(before.removesuffix(b"\r\n") + b",\r\n") and lines.endswith(b",,,1\r\n")
    assert len(list(sink.folder.iterdir())) == 3


def test_no_trial_stays_in_memory(sink):
    sink.write("score", scored_trial(text=""))
    tracemalloc.start()
    for trial in range(1, 100):
        sink.write("score", scored_trial(trial=trial, text=f"{trial:10000}"))
    held_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held_bytes < 200_000


@pytest.mark.parametrize(
    ("node", "file"), [("größe", "größe"), ("視" * 64, "視" * 64), ("a:b", "a%3Ab")], ids=range(3)
)
def test_a_table_is_named_after_its_node(sink, node, file):
    sink.write(node, scored_trial())
    assert len(table(sink, f"{file}.results.csv")) == 1


def test_no_table_gets_the_name_of_a_windows_device(sink, monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    sink.write("aux", scored_trial())
    assert len(table(sink, "%61ux.csv")) == 3


def test_a_result_whose_stop_is_lost_is_kept_as_partial(sink):
    sink.write("score", scored_trial()[:-1])
    sink.write("score", scored_trial(trial=1)[:-1])
    sink.close()
    results = table(sink, "score.results.csv")
    assert [(r["trial"], r["partial"]) for r in results] == [("0", "true"), ("1", "true")]


def test_names_stay_text_and_inside_the_folder(sink):
    sink.write("../up", scored_trial('=HYPERLINK("x"),\nZoë'))
    assert table(sink, "%2E%2E%2Fup.csv")[0]["viewer"] == '\'=HYPERLINK("x"),\nZoë'
    assert list(sink.path.iterdir()) == [sink.folder]


def test_a_second_run_overwrites_nothing_and_a_rewind_repeats_nothing(sink):
    sink.write("score", scored_trial())
    second = CsvSink(path=sink.path)
    open_sink(second)
    second.write("score", scored_trial(rows=9))
    second.rewind()
    second.write("score", scored_trial(rows=5))
    second.close()
    assert (len(table(sink, "score.csv")), len(table(second, "score.csv"))) == (3, 5)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(GazewireError, match="taken: cannot be written"):
        open_sink(CsvSink(path=tmp_path / "taken"))
