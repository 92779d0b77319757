"""The `similarity` node: how like each class a viewer is, and a verdict as soon as one is safe."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar
from urllib.parse import quote

import msgspec
import numpy as np

from gazewire.nodes.similarity.evidence import EarlierTrials, Judge, bar
from gazewire.nodes.similarity.features import PLACE
from gazewire.nodes.similarity.model import UNDECIDED, Model, References, clip_scale
from gazewire.nodes.similarity.running import PUBLISHED, Position, Running
from gazewire.nodes.similarity.suitability import check_stage, mismatch
from gazewire.nodes.sync import Sync
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy, Event, Start, Stop
from gazewire.stream.node import Node
from gazewire.stream.part import Part
from gazewire.stream.rows import Floats, Rows, Schema
from gazewire.stream.stage import Clip, Stage

COARSEST_TRACKER = 2.0  # its measured error, in units of σ or of the references' own error
BLOCK_CELLS = 16_384  # frames x references at a time, which stay in the processor's cache


class Similarity(Node):
    """Compares each frame's point with those of the model's references.

    A verdict is given once its chance of being wrong is under `error_rate`. With `carry_over`,
    a participant's earlier trials count towards it. `without` names people to take out of the
    references; the viewer is always taken out.
    """

    model: Model
    error_rate: Annotated[float, msgspec.Meta(gt=0, lt=0.5)] = 0.05
    carry_over: bool = False
    without: list[str] = msgspec.field(default_factory=list)

    takes: ClassVar[tuple[str, ...]] = ("frames",)
    marks: ClassVar[bool] = True

    def schema(self) -> Schema:
        classes = self.model.contents.classes
        each = [f"{what}_{name}" for what in ("similarity", "mean", "evidence") for name in classes]
        return Schema("similarity", ("frame", "trial", *each))

    def check(self, stage: Stage) -> None:
        check_stage(self.model, stage)
        for references in self.model.contents.references.values():
            _ = references.present  # now, so that the first frame does not wait for it

    def check_inputs(self, inputs: Sequence[Part]) -> None:
        window = self.model.contents.window
        for part in inputs:
            if isinstance(part, Sync) and part.window != window:
                raise GazewireError(
                    f"{self.model.name}: was trained with window {window}, but the sync node has "
                    f"{part.window}; set `window = {window}` there, or train again"
                )

    def describe(self) -> dict[str, Any]:
        contents = self.model.contents
        bound = bar(len(contents.classes), self.error_rate)
        return {
            "classes": contents.classes,
            "sigma_px": next(iter(contents.references.values())).sigma_px,
            "references": {
                name: {
                    "first_frame": each.first_frame,
                    "points": each.points,
                    "class_index": each.class_index,
                    "sigma_px": each.sigma_px,
                }
                for name, each in contents.references.items()
            },
            "bounds": [-bound, bound],
        }

    def begin(self) -> None:
        self._earlier = EarlierTrials(self.model.contents.trial_correlation)

    def start(self, trial: Start) -> None:
        self._running: Running | None = None
        self._verdict: tuple[str, float] | None = None
        self._refusal: str | None = None
        clip = self.stage.clip(trial.stimulus)
        if problem := mismatch(self.model, trial.stimulus, clip):
            self._refuse(f"the model {problem}", "not scored")
        else:
            self._prepare(self.model.contents.references[trial.stimulus], clip)

    def update(self, frames: Rows, /) -> None:
        if self._running is not None:
            for first in range(0, len(frames), self._block):
                self._score(self._running, frames.data[first : first + self._block])

    def on_event(self, event: Event) -> None:
        # A viewer who joins a trial, as an automatic one always is joined, tells their error next.
        unscored = self._running is not None and not self._running.frames
        if isinstance(event, Accuracy) and unscored and self._refusal is None:
            self.start(self.trial)

    def stop(self, stop: Stop) -> dict[str, Any]:
        classes, running = self.model.contents.classes, self._running
        blank = dict.fromkeys(classes)
        result: dict[str, Any] = {
            "frames": 0,
            "similarity": blank,
            "typicality": blank,
            "class": None,
        }
        reason = self._refusal
        if running is not None:
            result |= self._summary(running)
            reason = reason or self._conclude(running, result, stop)
        if self._verdict is None:
            self._announce(stop.time, UNDECIDED, {"reason": reason})
        verdict, decided_at_s = self._verdict or (UNDECIDED, None)
        reason = None if self._verdict else reason
        return result | {"verdict": verdict, "decided_at_s": decided_at_s, "reason": reason}

    def _prepare(self, references: References, clip: Clip) -> None:
        contents, trial = self.model.contents, self.trial
        self._sigma_px = references.sigma_px
        error_px = (self.error_px or 0) * clip_scale(clip)
        if error_px > COARSEST_TRACKER * max(references.sigma_px, references.error_px):
            self._sigma_px = error_px
            self._refuse(
                f"the tracker's error of {error_px:.0f} px is far above the model's σ of "
                f"{references.sigma_px:.0f} px; train on gaze from this kind of tracker",
                "scored with that error as σ, and given no class",
            )
        without = {trial.participant or self.viewer, *self.without}
        running = Running(references, without, self._sigma_px / references.sigma_px)
        self._running = running
        self._judge = Judge(contents.fits[trial.stimulus], running, references.fps)
        self._block = max(1, BLOCK_CELLS // len(references.people))
        self._names = [contents.classes[c] for c in running.classes]
        self._judging = len(self._names) > 1 and self._refusal is None
        self._threshold = bar(len(self._names), self.error_rate)
        # A class that never saw this stimulus keeps NaN in its columns.
        count = len(contents.classes)
        self._columns = (2 + count * np.arange(3)[:, None] + running.classes).ravel()
        self._earlier.begin(trial.stimulus, self._names)

    def _score(self, running: Running, frames: Floats) -> None:
        similarities, means, positions = running.add(frames.tolist())
        if self._judging:
            ratios = self._earlier.joined(self._judge.log_ratios(means, positions))
            evidence = self._judge.by_class(ratios)
        else:
            evidence = np.full_like(similarities, np.nan)
        parts = (frames[:, 2:5:2], similarities, means[:, PUBLISHED], evidence, frames[:, -1:])
        table = np.concatenate(parts, 1)
        if len(self._names) < len(self.model.contents.classes):
            narrow, table = table, np.full((len(table), len(self._schema.columns) + 1), np.nan)
            table[:, [0, 1, *self._columns, -1]] = narrow
        if self._judging and self._verdict is None and evidence.max() >= self._threshold:
            table = self._decide(table, evidence, means, positions)
        self.emit_table(table)

    def _decide(
        self, table: Floats, evidence: Floats, means: Floats, positions: list[Position]
    ) -> Floats:
        """Sends the rows up to the first safe verdict, and the verdict. Returns the rest."""
        for row, chosen in np.argwhere(evidence >= self._threshold).tolist():
            if self._judge.objection(chosen, means[row], positions[row]) is None:
                self.emit_table(table[: row + 1])
                time = table.item(row, -1)
                self._verdict = (self._names[chosen], time - self.trial.stamp)
                details = {"decided_at_s": self._verdict[1], "evidence": evidence[row, chosen]}
                self._announce(time, self._names[chosen], details)
                return table[row + 1 :]
        return table

    def _summary(self, running: Running) -> dict[str, Any]:
        blank = dict.fromkeys(self.model.contents.classes)
        seen = [(c, name) for c, name in enumerate(self._names) if running.counts[PUBLISHED, c]]
        comparable = seen if running.counts[PLACE, 0] and self._refusal is None else []
        return {
            "frames": running.frames,
            "similarity": blank | {name: running.means[PUBLISHED, c] for c, name in seen},
            "typicality": blank | {name: self._judge.typicality(c) for c, name in comparable},
            "sigma_px": self._sigma_px,
            "without": running.without,
        }

    def _conclude(self, running: Running, result: dict[str, Any], stop: Stop) -> str | None:
        """Fills in the choice at the end, and returns why there may have been no verdict."""
        if not running.counts[PLACE, 0]:
            return "no frame has gaze of both the viewer and every class"
        if not self._judging:
            return "there is only one class"
        chosen = self._judge.choice()
        result["class"] = self._names[chosen]
        objection = self._judge.objection(chosen, running.means, running.position)
        if self.carry_over and objection is None and not stop.aborted:
            self._earlier.keep(self._judge.log_ratios(running.means[None], [running.position])[0])
        return objection or "the evidence is not enough"

    def _announce(self, time: float, verdict: str, details: dict[str, Any]) -> None:
        values = {"verdict": verdict, "trial": self.trial.trial, "stimulus": self.trial.stimulus}
        marker = f"@{quote(self.viewer, safe='')} verdict {verdict}"
        self.report(time, "verdict", values | {"decided_at_s": None} | details, marker)

    def _refuse(self, reason: str, outcome: str) -> None:
        self._refusal = reason
        self.warn(self.trial.time, f"trial {self.trial.trial} is {outcome}: {reason}")
