import numpy as np
import pytest
from PIL import Image

from gazewire.nodes.attention.layout import Layout
from gazewire.stream.errors import GazewireError
from gazewire.study.typeset import typeset
from support import invoke, invoke_json
from support.articles import READ, UNREAD, save_reading

TEXT = f'{READ}\n\nShe said "no, NA" - 1.50 =times.\n\n{UNREAD}'


def test_pages_hold_every_word_and_all_ink_lies_in_its_boxes(tmp_path):
    (tmp_path / "story.txt").write_text(TEXT, encoding="utf-8")
    command = ("pages", tmp_path / "story.txt", "-o", tmp_path, "--screen", "800x500")
    pages = invoke_json(*command, "--font-px", 24)["pages"]
    layouts = [Layout.read(page["layout"]) for page in pages]
    assert len(pages) > 1
    assert [word for layout in layouts for word in layout.words] == TEXT.split()
    for page, layout in zip(pages, layouts, strict=True):
        ink = np.array(Image.open(page["picture"]).convert("L")) < 128
        assert ink.shape == (500, 800)
        assert (layout.sentences[0], layout.words[-1][-1]) == (0, ".")
        for left, top, right, bottom in layout.boxes.astype(int):
            assert ink[top:bottom, left:right].any()
            ink[top:bottom, left:right] = False
        assert not ink.any()
    assert not any("\n=" in path.read_text(encoding="utf-8") for path in tmp_path.glob("*.csv"))
    assert "already exists" in invoke(*command, "--font-px", 24).stderr


def test_no_page_of_an_earlier_and_longer_text_stays_behind(tmp_path):
    small = {"size": (400, 200), "font_px": 20}
    assert len(typeset(TEXT, tmp_path, **small)) >= 10  # so none has the new page's name
    (tmp_path / "page-77.png").touch()
    with pytest.raises(GazewireError, match=r"page-01\.png: already exists"):
        typeset("Short.", tmp_path, **small)
    typeset("Short.", tmp_path, **small, overwrite=True)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"page-1.png", "page-1.words.csv", "page-77.png"}


@pytest.mark.parametrize("scroll", [False, True])
def test_a_sentence_longer_than_a_page_is_all_shown(tmp_path, scroll):
    text = "Short one. And " + "on and " * 60 + "on. The end."
    pages = typeset(text, tmp_path, size=(400, 200), font_px=20, scroll=scroll)
    layouts = [Layout.read(page.layout) for page in pages]
    assert (len(pages) == 1) == scroll
    assert [word for layout in layouts for word in layout.words] == text.split()
    for page, layout in zip(pages, layouts, strict=True):
        assert (layout.boxes[:, 2:] <= Image.open(page.picture).size).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [(" ", "empty"), ("你好", "font has no"), ("שלום", "right-to-left"), ("m" * 200, "wider")],
)
def test_what_cannot_be_shown_rightly_is_refused(tmp_path, text, message):
    with pytest.raises(GazewireError, match=message):
        typeset(text, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("setting", [{"line_spacing": float("nan")}, {"font_px": 0}])
def test_impossible_sizes_are_refused(tmp_path, setting):
    with pytest.raises(GazewireError, match="must be"):
        typeset("Hello.", tmp_path, **setting)


@pytest.mark.parametrize("scroll", [False, True])
def test_too_many_pages_or_pixels_are_refused(tmp_path, scroll):
    with pytest.raises(GazewireError, match="limit of 2,000 pages of 80,000,000 pixels"):
        typeset("Go on.\n\n" * 2001, tmp_path, size=(1000, 60), font_px=20, scroll=scroll)
    assert not list(tmp_path.iterdir())


def test_the_alignment_picture_takes_in_gaze_that_misses_the_text(tmp_path):
    heights = []
    for shift_px in (0, 600):
        gaze, words = save_reading(tmp_path, [], shift_px=shift_px)
        invoke_json("alignment", gaze, "--layout", words, "-o", tmp_path / f"{shift_px}.png")
        heights.append(Image.open(tmp_path / f"{shift_px}.png").height)
    assert heights[1] > 1.7 * heights[0]
    assert "--layout" in invoke("alignment", gaze, "-o", tmp_path / "none.png").stderr
