import pytest

from gazewire.nodes.attention.layout import Layout
from gazewire.stream.errors import GazewireError
from gazewire.study.attention import attention
from support import invoke, invoke_json

HEADER = "word,left,top,right,bottom\n"
WORDS = HEADER + "One,0,0,100,50\nday.,100,0,200,50\nNA,0,50,100,100\n1.50,100,50,200,100\n"
GAZE = "time,x,y,duration\n0,50,25,0.2\n0.3,150,75,0.4\n0.8,,,0.1\n1,900,900,0.1\n"


@pytest.fixture
def files(tmp_path):
    def write(words=WORDS, gaze=GAZE):
        (tmp_path / "words.csv").write_text(words, encoding="utf-8")
        (tmp_path / "gaze.csv").write_text(gaze, encoding="utf-8")
        return tmp_path / "gaze.csv", "--layout", tmp_path / "words.csv"

    return write


def test_json(files):
    result = invoke_json("attention", *files(), "--kernel", "box")
    pairs = [(word["word"], word["seconds"], word["sentence"]) for word in result["words"]]
    assert pairs == [("One", 0.2, 0), ("day.", 0, 0), ("NA", 0, 1), ("1.50", 0.4, 1)]
    assert (result["off_text_s"], result["lines"]) == (0.1, [0, 1, -1, -1])


def test_table_for_people(files):
    assert "Off the text: 0.10 s" in invoke("attention", *files()).output


def test_a_word_cannot_command_the_terminal(files):
    assert "\x1b" not in invoke("attention", *files(WORDS.replace("One", "\x1b[2JOne"))).output


def test_lines_match_the_rows_despite_repeats(files):
    gaze, _, words = files(gaze="time,x,y\n0,50,25\n0,50,25\n0.01,50,75\n")
    (result,) = attention(gaze, words)
    assert result["lines"] == [0, 0, 1]
    assert sum(word["seconds"] for word in result["words"]) == pytest.approx(0.02)


TRIALS = "stimulus,time,x,y\na,0,50,25\na,0,50,25\na,0.01,50,75\nb,1,900,900\nb,1.01,900,900\n"


def test_lines_match_the_rows_of_each_of_several_trials(files):
    found = invoke_json("attention", *files(gaze=TRIALS), "--trial-column", "stimulus")
    assert [result["lines"] for result in found["results"]] == [[0, 0, 1], [-1, -1]]


def test_a_warning_names_its_trial_and_goes_when_that_is_left_out(files):
    command = ("attention", *files(gaze=TRIALS), "--trial-column", "stimulus")
    assert ", trial 1: 100% of the gaze" in invoke(*command).stderr
    assert not invoke(*command, "--stimulus", "a").stderr


def test_samples_before_the_stimulus_are_no_reading(files):
    rows = "".join(
        f"{n / 100},{50 if n >= 0 else 150},{25 if n >= 0 else 75}\n" for n in range(-50, 50)
    )
    result = invoke_json("attention", *files(gaze=f"time,x,y\n{rows}"), "--kernel", "box")
    assert [word["seconds"] for word in result["words"]] == pytest.approx([0.5, 0, 0, 0])
    assert (result["lines"], result["coverage"]) == ([-1] * 50 + [0] * 50, pytest.approx(1))
    assert not result["words"][0]["skipped"]


@pytest.mark.parametrize("drift", ["live", "final"])
def test_a_fixation_counts_from_the_onset_of_the_stimulus(files, drift):
    gaze = "time,x,y,duration\n5,150,75,0.5\n5.75,50,25,0.5\n6.25,150,25,0.5\n"
    options = ("--kernel", "box", "--onset", 6, "--drift", drift)
    result = invoke_json("attention", *files(gaze=gaze), *options)
    assert [word["seconds"] for word in result["words"]] == [0.25, 0.5, 0, 0]
    assert [word["first_pass_s"] for word in result["words"]] == [0.25, 0.5, None, None]
    assert (result["lines"], result["coverage"]) == ([-1, 0, 0], 1)


def test_a_layout_saved_by_a_spreadsheet(files):
    saved = "\ufeffPage 1\r\nWord;Left;Top;Right;Bottom;Sentence\r\nété;0,5;0;100;50;3\r\n;;;;;\r\n"
    layout = Layout.read(files(saved)[2])
    assert layout.plain() == {"words": ["été"], "boxes": [[0.5, 0, 100, 50]], "sentences": [3]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (HEADER, "has no words"),
        (HEADER + "a,0,0,9,9\nb,9,0,0,9\n", "line 3: the box of 'b'"),
        (HEADER + "a,0,9,9,0\n", "bottom must be greater than top"),
        (HEADER + "a,0,0,1e12,9\n", "lies beyond"),
        ("word,left,top,right,bottom,sentence\na,0,0,9,9,0.5\n", "line 2: sentence is 0.5"),
    ],
)
def test_a_bad_layout_is_refused(files, words, message):
    done = invoke("attention", *files(words))
    assert done.exit_code == 1 and "words.csv" in done.output and message in done.output


@pytest.mark.parametrize("error_px", [float("nan"), -1, 1e9])
def test_an_impossible_tracker_error_is_refused(files, error_px):
    gaze, _, words = files()
    with pytest.raises(GazewireError, match="tracker's error"):
        attention(gaze, words, error_px=error_px)


def test_a_warning_names_its_file_once(files, caplog):
    gaze, _, words = files(gaze="time,x,y\n1.7e9,50,25\n1700000000.01,50,25\n")
    attention(gaze, words)
    assert caplog.text.count("gaze.csv") == 1


def test_no_layout_is_refused(files):
    done = invoke("attention", files()[0])
    assert done.exit_code == 1 and "--layout" in done.output


def test_no_gaze_on_the_text_is_reported(files):
    done = invoke("attention", *files(gaze="time,x,y,duration\n0,900,900,1\n"))
    assert done.exit_code == 0 and "100% of the gaze is off the text" in done.output
