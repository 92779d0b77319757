import html.parser
import os

import pytest

from gazewire.files.stored import stored_people
from gazewire.stream.errors import GazewireError
from gazewire.study.summaries import summarize, summarize_text
from gazewire.study.summary_scores import agreement, score_summaries
from support import data, invoke, invoke_json
from support.articles import READ, UNREAD, about, save_reading


def refused(*arguments):
    done = invoke(*arguments)
    assert done.exit_code != 0
    return done.stderr


def text_file(folder, text, encoding="utf-8"):
    (folder / "article.txt").write_text(text, encoding=encoding)
    return folder / "article.txt"


def test_summarize_gives_the_sentences_that_held_the_reader(tmp_path):
    gaze, words = save_reading(tmp_path, about("music"))
    found = invoke_json("summarize", gaze, "--layout", words)
    assert (found["sentences"], found["used_gaze"]) == (about("music"), True)
    assert found["text"].startswith("A girl played the violin and the flute at the concert. The b")
    assert found == summarize(gaze, words)[0].summary
    assert invoke("summarize", gaze, "--layout", words).stdout.startswith("[1] A girl played")


def test_no_gaze_on_the_text_gives_the_text_only_summary_and_says_so(tmp_path):
    gaze, words = save_reading(tmp_path, about("music"), shift_px=3000)
    found = invoke_json("summarize", gaze, "--layout", words)
    by_text = invoke_json("summarize", "--text", text_file(tmp_path, READ))
    assert (found["sentences"], found["used_gaze"]) == (by_text["sentences"], False)
    assert "text alone, because no gaze" in invoke("summarize", gaze, "--layout", words).stderr


def test_a_layout_saved_by_a_spreadsheet_gives_the_same_summary(tmp_path):
    gaze, words = save_reading(tmp_path, about("food"))
    lines = words.read_text(encoding="utf-8").splitlines()
    cells = [line.rsplit(",", 5) for line in lines]
    rows = [";".join([word, *(n.replace(".", ",") for n in numbers)]) for word, *numbers in cells]
    words.write_text("\r\n".join([rows[0].upper(), *rows[1:], ";;;;;"]), encoding="utf-8-sig")
    assert invoke_json("summarize", gaze, "--layout", words)["sentences"] == about("food")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_one_sentence_is_its_own_summary_in_any_encoding(tmp_path, encoding):
    text = "The café in the square didn’t open."
    found = invoke_json("summarize", "--text", text_file(tmp_path, text, encoding))
    assert (found["sentences"], found["text"], found["used_gaze"]) == ([0], text, False)


@pytest.mark.parametrize(
    ("text", "message"), [("", "no words"), (" \n.\n", "no words"), ("%PDF-1.7", "not plain text")]
)
def test_a_file_without_text_is_refused_by_name(tmp_path, text, message):
    said = refused("summarize", "--text", text_file(tmp_path, text))
    assert "article.txt" in said
    assert message in said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# Bread\n\nYeast **eats**\nsugar & [starch](s.html).\n\n- warm <5\n- cold"),
        (
            "a.HTML",
            "<title>No</title><h1 lang=en>Bread</h1><p>Yeast <b>eat</b>s<br>sugar &amp;\n\nstarch."
            "<script>no()</script><ul><li>warm &lt;5<li>cold</ul>",
        ),
    ],
)
def test_markup_is_not_taken_for_words(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    lines = invoke("summarize", "--text", tmp_path / name, "--ratio", 1).stdout.splitlines()
    assert lines == ["[0] Bread", "[1] Yeast eats sugar & starch.", "[2] warm <5", "[3] cold"]
    assert "--text" in refused("summarize", tmp_path / name)


def test_a_text_past_a_limit_is_refused():
    with pytest.raises(GazewireError, match="25,001 sentences; the limit is 25,000"):
        summarize_text("Go on. " * 25_001)
    with pytest.raises(GazewireError, match="10,001 distinct terms"):
        summarize_text(" ".join(map(str, range(10_000, 20_001))), method="paper")


def test_options_that_cannot_work_are_refused(tmp_path):
    gaze, words = save_reading(tmp_path, [])
    text = text_file(tmp_path, READ)
    assert "either" in refused("summarize", gaze, "--text", text)
    assert "--layout" in refused("summarize", gaze)
    assert "--layout needs a FILE" in refused("summarize", "--text", text, "--layout", words)
    assert "kappa" in refused("summarize", "--text", text, "--kappa", "nan")
    assert "not a code" in refused("summarize", "--text", text, "--language", "German")
    assert "not a gazewire reader profile" in refused(
        "summarize", "--text", text, "--profile", gaze
    )
    with pytest.raises(GazewireError, match="ratio"):
        summarize_text(READ, ratio=30)


@pytest.mark.parametrize(
    "text",
    [
        "Oggi piove. Il fiume cresce. Il fiume supera i vecchi ponti. I ponti restano chiusi.",
        "今天下雨。河水上涨。河水淹没了老桥。老桥关闭。",
    ],
)
def test_a_language_without_wordnet_still_gets_its_central_sentence(text):
    assert summarize_text(text, text_method="lexrank").summary["sentences"] == [2]


def test_a_profile_grows_by_new_readings_only_and_serves_unread_text(tmp_path):
    profile = tmp_path / "p01.profile"
    gaze, words = save_reading(tmp_path, about("animals"))
    other, _ = save_reading(tmp_path, about("animals")[:2], "other")
    off, _ = save_reading(tmp_path, [], "off", shift_px=3000)
    assert "none of the gaze" in refused("profile", "add", profile, off, "--layout", words)
    assert not profile.exists()
    assert "profile add" in refused("summarize", gaze, "--layout", words, "--profile", profile)
    assert invoke_json("profile", "add", profile, gaze, "--layout", words)["readings"] == 1
    assert invoke_json("profile", "add", profile, gaze, other, "--layout", words)["readings"] == 2
    assert os.name == "nt" or profile.stat().st_mode & 0o077 == 0
    assert stored_people(profile) == ("reader profile", ["p01"])
    top = invoke_json("profile", "show", profile, "--top", 10)["interests"]
    assert len({"dog", "horse", "goat", "fox", "rabbit", "wolf"} & set(top)) >= 4
    found = invoke_json("summarize", "--text", text_file(tmp_path, UNREAD), "--profile", profile)
    assert (found["sentences"], found["source"]) == (about("animals"), "profile")


def test_a_profile_never_takes_another_persons_gaze_or_another_files_place(tmp_path):
    gaze, words = save_reading(tmp_path, about("animals"))
    header, *rows = gaze.read_text(encoding="utf-8").splitlines()
    lines = [f"participant,{header}", *(f"{who},{row}" for who in ("a", "b") for row in rows)]
    gaze.write_text("\n".join(lines), encoding="utf-8")
    add = ("profile", "add", tmp_path / "a.profile", gaze, "--layout", words)
    assert "several readers (a, b)" in refused(*add)
    assert invoke_json(*add, "--reader", "a")["readings"] == 1
    assert "profile of 'a'" in refused(*add, "--reader", "b")
    before = words.read_bytes()
    assert "not a gazewire" in refused("profile", "add", words, gaze, "--layout", words)
    assert words.read_bytes() == before


def tags_of(path):
    tags, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(path.read_text(encoding="utf-8"))
    return tags


def test_the_view_shades_words_marks_the_summary_and_is_not_overwritten(tmp_path):
    gaze, words = save_reading(tmp_path, about("food"))
    command = ("summarize", gaze, "--layout", words, "--html", tmp_path / "view.html")
    invoke_json(*command)
    tags = tags_of(tmp_path / "view.html")
    assert [int(a["data-number"]) for tag, a in tags if tag == "mark"] == about("food")
    shades = sorted((float(a["title"].split()[0]), a["class"]) for _, a in tags if "title" in a)
    assert len(shades) == len(READ.split())
    assert shades[0][1] < shades[len(shades) * 3 // 4][1] <= shades[-1][1]
    assert "already exists" in refused(*command)


def test_markup_in_a_text_stays_text(tmp_path):
    text = text_file(tmp_path, "Use <b>bold</b> here. Or an <img> tag.")
    invoke_json("summarize", "--text", text, "--html", tmp_path / "view.html")
    assert not {"b", "img"} & {tag for tag, _ in tags_of(tmp_path / "view.html")}


def test_agreement_counts_shared_sentences():
    assert agreement([0, 1], [1, 2, 3, 4]) == pytest.approx((1 / 2, 1 / 4, 1 / 3))
    assert agreement([0], []) == (0, 0, 0)


def test_scores_are_what_summarize_gives_beside_the_baselines(tmp_path):
    save_reading(tmp_path, about("food"))
    manifest = tmp_path / "manifest.csv"
    rows = ["gaze.csv,words.csv,2 5 8,a", "gaze.csv,words.csv,0 1 2,b", "gaze.csv,words.csv,,a"]
    manifest.write_text("\n".join(["gaze,words,key_sentences,group", *rows]), encoding="utf-8")
    found = invoke_json("score-summaries", manifest, "--where", "group=A")
    f = {(score["method"], score["ratio"]): score["f"] for score in found["scores"]}
    assert (found["trials"], found["left_out"], found["used_gaze"]) == (1, 1, 1)
    assert (f["summary", 0.3], f["summary", 0.1], f["kappa 1", 0.3]) == (1, 0.5, 1)
    assert (f["random", 0.3], f["lead", 0.3]) == pytest.approx((1 / 3, 1 / 3))
    assert "no row has the group 'c'" in refused("score-summaries", manifest, "--where", "group=c")
    assert "lexrank" in invoke("score-summaries", manifest).stdout
    manifest.write_text("gaze,words,key_sentences\ngaze.csv,words.csv,9", encoding="utf-8")
    assert "line 2: words.csv has no sentence 9" in refused("score-summaries", manifest)


def test_trials_that_are_poor_alike_get_one_warning(tmp_path):
    for name, shift_px in (("good", 0), ("low", 3000), ("lower", 4000)):
        save_reading(tmp_path, [], name, shift_px=shift_px)
    rows = "".join(f"{name}.csv,words.csv,0\n" for name in ("good", "low", "lower"))
    (tmp_path / "manifest.csv").write_text(f"gaze,words,key_sentences\n{rows}", encoding="utf-8")
    (line,) = invoke("score-summaries", tmp_path / "manifest.csv").stderr.splitlines()
    assert line.startswith("Warning: in 2 of 3 trials, such as ") and "low.csv: 100%" in line


def test_real_readers_gaze_finds_the_paragraphs_that_they_marked():
    found = score_summaries(data("reading/gazere/manifest.csv"), where={"reader": ["A03", "A06"]})
    assert found.f("summary") > found.f("random") + 0.1


def test_overlapping_boxes_of_one_sentence_work_and_an_inverted_box_is_named(tmp_path):
    gaze, words = save_reading(tmp_path, [])
    table = "word,left,top,right,bottom\nAll,100,100,{},640\ntogether.,400,100,900,640"
    words.write_text(table.format(500), encoding="utf-8")
    found = invoke_json("summarize", gaze, "--layout", words)
    assert (found["sentences"], found["text"], found["used_gaze"]) == ([0], "All together.", True)
    words.write_text(table.format(50), encoding="utf-8")
    assert "line 2" in refused("summarize", gaze, "--layout", words)
