"""The `simulated` source: seeded viewers who behave roughly like people. They are not people."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

import msgspec
import numpy as np

from gazewire.nodes.attention.layout import Layout
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Joined, Left, Start, Stop
from gazewire.stream.pacing import PacedSource
from gazewire.stream.rows import Floats, gaze_rows
from gazewire.stream.stage import Stage
from gazewire.stream.world import Context

Behaviour = Literal["follower", "explorer", "reader"]
Fixations = Iterator[tuple[float, float, float]]  # x, y and duration
BREAK_S = 2.0  # between trials
LANDMARKS = ((0.16, 0.24), (0.84, 0.2), (0.5, 0.14), (0.22, 0.8), (0.8, 0.78))


def ball_at(time: Floats | float) -> tuple[Floats, Floats]:
    """The moving target that followers watch, in fractions of the picture."""
    return 0.5 + 0.36 * np.sin(0.9 * np.asarray(time)), 0.52 + 0.22 * np.sin(1.7 * np.asarray(time))


def watching(
    behaviour: str,
    size: tuple[float, float],
    rng: np.random.Generator,
    on_ball: float | None = None,
) -> Fixations:
    """Followers mostly look at the ball, and explorers mostly at the landmarks."""
    if on_ball is None:
        on_ball = 0.75 if behaviour == "follower" else 0.3
    on_ball = float(np.clip(rng.normal(on_ball, 0.07), 0, 1))  # viewers differ
    time = 0.0
    while True:
        duration = rng.gamma(8, 0.03)
        ball = ball_at(time + duration / 2)
        settled = time > 1  # everyone begins on the ball
        roams = settled and rng.random() > on_ball
        target = LANDMARKS[rng.integers(len(LANDMARKS))] if roams else ball
        x, y = np.multiply(target, size) + rng.normal(0, 0.012 * size[0], 2)
        yield x, y, duration
        time += duration


def reading(layout: Layout, rng: np.random.Generator) -> Fixations:
    """Reads in order, skips short words, steps back now and then, and lingers on some sentences."""
    interest = rng.choice([0.8, 2.0], int(layout.sentences.max()) + 1, p=[0.7, 0.3])
    word = 0
    while True:
        left, top, right, bottom = layout.boxes[word]
        x = rng.normal(0.55 * left + 0.45 * right, (right - left) / 8)
        y = rng.normal((top + bottom) / 2, (bottom - top) / 12)
        yield x, y, rng.gamma(9, 0.022) * interest[layout.sentences[word]]
        word += -1 if word and rng.random() < 0.07 else 1
        if word < len(layout) and len(layout.words[word]) < 4 and rng.random() < 0.6:
            word += 1
        word %= len(layout)


def sampled(
    fixations: Fixations, seconds: float, rate_hz: float, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Times, x and y as a tracker would give them, with noise and blinks."""
    now = 0.0
    while now < seconds:
        x, y, duration = next(fixations)
        end = min(now + duration, seconds)
        time = np.arange(math.ceil(now * rate_hz), math.ceil(end * rate_hz)) / rate_hz
        points = rng.normal((x, y), 1.5, (len(time), 2))
        if rng.random() < 0.05:
            points[time > end - 0.12] = np.nan
        if len(time):
            yield time, points[:, 0], points[:, 1]
        now = end


class SimulatedSource(PacedSource):
    """With `stimulus`, the viewers run `trials` trials of their own; 0 is without end."""

    count: Annotated[int, msgspec.Meta(ge=1, le=200)] = 1
    behaviour: Behaviour = "follower"
    on_target: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None  # share of fixations
    layout: Layout | None = None  # what a reader reads
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    rate_hz: Annotated[float, msgspec.Meta(ge=1, le=10_000)] = 120.0
    seconds: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 10.0
    stimulus: str | None = None
    trials: Annotated[int, msgspec.Meta(ge=0)] = 1

    def check(self, stage: Stage) -> None:
        if self.behaviour == "reader" and self.layout is None:
            raise GazewireError("a reader needs a `layout`")

    def sequences(self, context: Context) -> Iterable[Iterable[Item]]:
        name = context.name
        self._names = [name] if self.count == 1 else [f"{name}{n + 1}" for n in range(self.count)]
        return [self._items(viewer, n, context.stage) for n, viewer in enumerate(self._names)]

    def viewers(self) -> Iterable[str]:
        return self._names

    def _items(self, viewer: str, number: int, stage: Stage) -> Iterator[Item]:
        rng = np.random.default_rng([self.seed, number])
        clip = stage.clip(self.stimulus or stage.first_stimulus or "")
        assert clip.rect is not None and clip.size is not None
        (left, top), shown = clip.rect[:2], clip.rect[2:]
        yield Joined(time=0.0, viewer=viewer, onset=0.0, own_trials=self.stimulus is not None)
        end = 0.0
        for trial in range(self.trials) if self.trials else itertools.count():
            start = trial * (self.seconds + BREAK_S)
            end = start + self.seconds
            if self.stimulus is not None:
                yield Start(
                    time=start, viewer=viewer, trial=trial, stimulus=self.stimulus, stamp=start
                )
            if self.behaviour == "reader" and self.layout is not None:
                fixations = reading(self.layout, rng)
                x_scale, y_scale = np.divide(shown, clip.size)
            else:
                fixations = watching(self.behaviour, shown, rng, self.on_target)
                x_scale = y_scale = 1.0
            for time, x, y in sampled(fixations, self.seconds, self.rate_hz, rng):
                yield gaze_rows(viewer, start + time, left + x * x_scale, top + y * y_scale)
            if self.stimulus is not None:
                yield Stop(time=end, viewer=viewer)
        yield Left(time=end, viewer=viewer)
