import gzip

import numpy as np
import pytest

from gazewire.files import table_text
from gazewire.files.table import read_table
from gazewire.stream.errors import GazewireError

TEXT = 'word,left\nNA,1200.5\n"1,5",2\n"""",3\ncafé,4\nnull,5\n'
SEMICOLONS = 'word;left\nNA;1.200,5\n1,5;2\n"""";3\ncafé;4\nnull;5\n'
SAVED = {
    "plain": TEXT.encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 unmarked": TEXT.encode("utf-16-be"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "cr cr lf": TEXT.replace("\n", "\r\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "title": f"My words, 2024\n\n{TEXT}".replace("word,left", " Word , LEFT").encode(),
    "empty rows": TEXT.replace("2\n", "2\n\n,\n  \n# a comment\n").encode(),
    "bare quote": 'word\tleft\nNA\t1 200.5\n1,5\t2\n"\t3\ncafé\t4\nnull\t5'.encode(),
    "spaces before quotes": 'left, word\n1200.5, NA\n2, "1,5"\n3, """"\n4, café\n5, null'.encode(),
}


def read(tmp_path, content, required=("word", "left"), optional=()):
    path = tmp_path / "words.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, required, optional)


@pytest.mark.parametrize("how", SAVED)
def test_every_usual_way_of_saving_gives_the_same_table(tmp_path, how):
    table = read(tmp_path, SAVED[how], optional=["line"])
    assert table.text("word") == ["NA", "1,5", '"', "café", "null"]
    assert table.numbers("left").tolist() == [1200.5, 2, 3, 4, 5]
    assert "line" not in table


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title\nword,left\n\na,1\nb,wide\n", r"words.csv, line 5: left is 'wide', not a number"),
        ('word,left\n"a\nb",1\nc,\n', "line 4: left is empty"),
        ("word,left\na,inf\n", "line 2: left is 'inf'"),
        ("word,left\n1,5,3\n", "line 2: has more cells"),
        ('word,left\na,1\n"b,2,\nc,3\n', "line 3: a quote is not closed"),
        ("word;left\na;987\nb;1,234\n", "line 3: left is '1,234'.*thousands"),
        ("word\tleft\na\t987\nb\t1.234\n", "line 3: left is '1.234'.*thousands"),
        ("word,left,Left\na,1,2\n", "two columns are named 'left'"),
        ("word,lefty\na,1\n", "no column 'left'; line 1 has 'word', 'lefty'"),
        ("", "is empty"),
        (b"PK\x03\x04...", "save it as CSV"),
        (gzip.compress(TEXT.encode())[:-12], "damaged or cut short"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, content, message):
    with pytest.raises(GazewireError, match=message):
        read(tmp_path, content).numbers("left")


def test_other_columns_settle_a_doubtful_comma(tmp_path):
    assert read(tmp_path, "a;b\n1,234;0,5\n", "ab").numbers("a").tolist() == [1.234]
    assert read(tmp_path, "a;b\n1,234;0.5\n", "ab").numbers("a").tolist() == [1234]


def test_missing_numbers_are_nan_only_when_allowed(tmp_path):
    table = read(tmp_path, "word,left\na,\nb,NA\nc,nan\nd,2\n")
    np.testing.assert_array_equal(table.numbers("left", missing_ok=True), [*[np.nan] * 3, 2])


def test_a_row_of_totals_is_dropped_but_the_word_total_is_kept(tmp_path):
    rows = "word,left,top\na,10,1\nb,20,2\n"
    assert read(tmp_path, rows + "Total,30,3\n", optional=["top"]).text("word") == ["a", "b"]
    assert len(read(tmp_path, rows + "Total,30,2\n", optional=["top"])) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_rows_and_lines_are_right_across_blocks(tmp_path, monkeypatch, encoding, ending):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", 50)
    lines = ["a title " * 20, "another " * 20, "word,left", *(f"é{n},{n}" for n in range(60))]
    table = read(tmp_path, ending.join(lines).encode(encoding))
    assert table.text("word") == [f"é{n}" for n in range(60)]
    assert table.line(59) == 63


def test_a_gzip_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table_text, "FREELY_UNPACKED_BYTES", 2**20)
    with pytest.raises(GazewireError, match="unpacks to over"):
        read(tmp_path, gzip.compress(b"word,left\n" + b"a,1\n" * 2**20))


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Niño", "cp1252"),
        ("São João", "cp1252"),
        ("it’s", "cp1252"),
        ("Paweł", "cp1250"),
        ("Ольга", "cp1251"),
        ("山田太郎", "cp932"),
    ],
)
def test_one_word_in_a_windows_encoding_is_read_right(tmp_path, word, encoding):
    text = "word,left\n" + "the,1\n" * 900 + f"{word},2\n"
    assert read(tmp_path, text.encode(encoding)).text("word")[-1] == word


def test_a_cell_with_line_breaks_may_span_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(table_text, "BLOCK_BYTES", 50)
    words = ["a\n" * n + "b" for n in range(30)]
    table = read(tmp_path, "word,left\n" + "".join(f'"{word}",1\n' for word in words))
    assert table.text("word") == words
    assert table.line(29) == 2 + sum(range(30))
