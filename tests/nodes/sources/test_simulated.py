from types import SimpleNamespace

import numpy as np

from gazewire.nodes.attention.layout import Layout
from gazewire.nodes.sources.simulated import SimulatedSource
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Screen, Stage, Stimulus


def test_a_reader_reads_the_page_where_it_is_shown(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("word,left,top,right,bottom\nonly,100,100,140,120\n", encoding="utf-8")
    source = SimulatedSource(behaviour="reader", layout=Layout.read(path), stimulus="page")
    page = Stimulus(size=(400, 300), rect=(200, 50, 800, 600))
    context = SimpleNamespace(name="p01", stage=Stage(Screen((1280, 720)), {"page": page}))
    (items,) = source.sequences(context)
    gaze = Rows.join([item for item in items if isinstance(item, Rows)])
    assert 400 < np.nanmedian(gaze["x"]) < 480
    assert 250 < np.nanmedian(gaze["y"]) < 290
