"""The checks must fail on bad nodes, and pass on every one of ours."""

import random

import numpy as np
import pytest

from gazewire import Node, Sync
from gazewire.session import load_session
from gazewire.session.kinds import BUILT_IN, find_kind
from gazewire.stream.stage import Stage
from gazewire.testing import STAGE, assert_replays, check_node, simulated_gaze
from support import gazecom
from support.live import write_session


class Good(Node):
    columns = ("x",)

    def update(self, gaze):
        self.emit(gaze.time, gaze["x"])


class ByBatch(Good):
    def update(self, gaze):
        self.emit(gaze.time[-1], np.mean(gaze["x"]))


class Unseeded(Good):
    def stop(self, stop):
        return {"luck": random.random()}


class Meddling(Good):
    def update(self, gaze):
        gaze["x"][:] += 1
        super().update(gaze)


class Backwards(Good):
    def update(self, gaze):
        self.emit(gaze.time - 1, gaze["x"])


class Hoarding(Good):
    def start(self, trial):
        self.kept = []

    def update(self, gaze):
        self.kept += gaze["x"].tolist()
        super().update(gaze)


class HoardingFrames(Hoarding):
    takes = ("frames",)


class Mute(Node):
    pass


class Sharing(Good):
    """Keeps state where every viewer's copy sees it."""

    seen: list[int] = []  # noqa: RUF012

    def start(self, trial):
        self.seen.append(1)

    def stop(self, stop):
        return {"seen": len(self.seen)}


def test_a_good_node_passes():
    check_node(Good())


@pytest.mark.parametrize(
    ("node", "said"),
    [
        (ByBatch, "other batches"),
        (Unseeded, "same input twice"),
        (Sharing, "same input twice"),
        (Meddling, "changes the rows"),
        (Backwards, "back in time"),
        (Hoarding, "grows by"),
        (HoardingFrames, "takes frames, which nothing gives"),
        (Mute, "no output"),
    ],
)
def test_a_bad_node_fails(node, said):
    with pytest.raises(AssertionError, match=f"{node.__name__} .*{said}"):
        check_node(node())


def test_keeping_one_number_a_frame_fails():
    with pytest.raises(AssertionError, match="grows by"):
        check_node(HoardingFrames(), after=[Sync()], seeds=0)


def test_a_class_is_told_from_a_node():
    with pytest.raises(TypeError, match=r"not its class: Good\(\)"):
        check_node(Good)


def test_a_file_that_holds_no_session_does_not_replay(tmp_path):
    with pytest.raises(AssertionError, match="not a gazewire recording"):
        assert_replays(gazecom.save(tmp_path / "gaze.csv", [[0, 1, 2]]))


SETTINGS = {
    "areas": "areas.left.rect = [0, 0, 640, 720]",
    "attention": 'layout = "words.csv"',
    "similarity": 'model = "clips.model"',
}
FED_BY = {"similarity": ["sync"], "summary": ["attention"]}


@pytest.mark.parametrize("kind", [k for k in BUILT_IN if issubclass(find_kind(k, None), Node)])
def test_every_built_in_node_passes(tmp_path, kind):
    boxes = [(n % 8 * 160, n // 8 * 120) for n in range(48)]
    words = [f"word{n},{x},{y},{x + 160},{y + 120},{n // 6}" for n, (x, y) in enumerate(boxes)]
    layout = "\n".join(["word,left,top,right,bottom,sentence", *words])
    (tmp_path / "words.csv").write_text(layout, encoding="utf-8")
    if kind == "similarity":
        gazecom.train_model(tmp_path)
    chain = [*FED_BY.get(kind, ()), kind]
    body = "".join(f'[nodes.{k}]\nkind = "{k}"\n{SETTINGS.get(k, "")}\n' for k in chain)
    *after, node = (
        s.build() for s in load_session(write_session(tmp_path, "s", body)).nodes.values()
    )
    stage = Stage(STAGE.screen, fps=gazecom.FPS)
    check_node(node, simulated_gaze(3, stimulus="beach"), after=after, stage=stage, seeds=2)
