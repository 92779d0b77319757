"""The slips in a user's first node."""

import sys

import pytest

from gazewire import Node
from gazewire.session import load_session
from gazewire.session.wiring import Wiring
from gazewire.stream.errors import GazewireError
from gazewire.testing import check_node
from support.live import write_session


@pytest.mark.parametrize(
    ("body", "table", "said"),
    [
        ('columns = ("right")', "", 'write ("right",), with the comma (MODULE.py, line 2)'),
        ('takes = "frames"', "", '("frames",)'),
        ("takes = ()", "", "`takes` must name a kind"),
        ('units = ("pixels",)', "", "`units` must be a dict"),
        ("def __init__(self): pass", "", "state in `begin` or `start`"),
        ("edge = widht", "", "'widht' is not defined (MODULE.py, line 3)"),
        ("import absent_library", "", "No module named 'absent_library' (MODULE.py, line 3)"),
        ("edge = 640", 'kind = "MODULE:Mine"\nedge = 600', "write `edge: int = 640`"),
        ("total: complex = 0j", "", "cannot hold `total`'s type"),
        ('total: "Floats" = 0', "", "'Floats' is not defined; an annotated attribute is a setting"),
        ("pass", 'kind = "MODULE:mine"', "no class 'mine'. Did you mean 'Mine'?"),
        ("pass", 'kind = "MODULE.py:Mine"', "write MODULE, without .py"),
        ("pass", 'kind = "elsewhere:Mine"', "put elsewhere.py beside the session file"),
    ],
)
def test_a_slip_is_named_with_its_remedy(tmp_path, monkeypatch, name, body, table, said):
    monkeypatch.setattr(sys, "path", list(sys.path))
    code = f"from gazewire import Node\nclass Mine(Node):\n    {body}\n"
    (tmp_path / f"{name}.py").write_text(code, encoding="utf-8")
    table = (table or 'kind = "MODULE:Mine"').replace("MODULE", name)
    path = write_session(tmp_path, name, f'[nodes.p01]\nkind = "simulated"\n[nodes.mine]\n{table}')
    with pytest.raises(GazewireError, match=r"\[nodes.mine\]") as refusal:
        Wiring(load_session(path))
    assert said.replace("MODULE", name) in str(refusal.value)


def test_rows_with_no_columns_point_at_the_attribute():
    class Unnamed(Node):
        def update(self, gaze):
            self.emit(gaze.time, gaze["x"])

    with pytest.raises(ValueError, match=r"got 1 column.*`columns` names 0"):
        check_node(Unnamed())
