"""How to read gaze from another program's LSL stream, told from the stream's header.

Senders differ in spelling, often omit or misname their units, and each marks lost gaze its own way.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np

from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.rows import Floats

Units = Literal["pixels", "normalized"]
_UNITS: dict[str, Units] = {
    **dict.fromkeys(("pixels", "pixel", "px", "pix"), "pixels"),
    **dict.fromkeys(("normalized", "normalised"), "normalized"),
}
_SECONDS = {
    **dict.fromkeys(("", "none", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "usec", "microsecond", "microseconds"), 1e-6),
}
_EYELINK_MISSING = -32768.0  # whatever the stream is called; no gaze is that far off a screen


class UnstatedUnits(GazewireError):
    """A live stream must be told its units, while a whole file's values may show them."""


class _Channel(NamedTuple):
    label: str
    type: str = ""
    eye: str = ""
    unit: str = ""
    coordinate_system: str = ""


class _Known(NamedTuple):
    """A sender that is told by its first x label, and perhaps its name."""

    title: str
    name: str  # a pattern
    eyes: tuple[tuple[str, ...], ...]  # labels of x and y, and of a flag that is 0 when lost
    units: Units
    zero_is_lost: bool = False


_KNOWN = (
    _Known("Gazepoint", "", (("bpogx", "bpogy", "bpogv"),), "normalized"),
    _Known("Gazepoint", "", (("fpogx", "fpogy", "fpogv"),), "normalized"),
    _Known("Beam", "", (("gaze_por_x", "gaze_por_y", "gaze_conf_int"),), "pixels"),
    _Known(
        "EyeLink", "eyelink", (("lefteyex", "lefteyey"), ("righteyex", "righteyey")), "pixels", True
    ),
    _Known(
        "SMI iViewX",
        "",
        (("screen_x_left", "screen_y_left"), ("screen_x_right", "screen_y_right")),
        "pixels",
        True,
    ),
)
_X_LABEL = re.compile(
    r"(?:(?:left|right)[ _.]?(?:eye)?[ _.]?)?(?:(?:gaze|screen)[ _.]?)?(x)(?:[ _.]?(?:left|right))?"
)


class _Eye(NamedTuple):
    x: int
    y: int
    valid: int | None = None


def mean_of_eyes(eyes: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The mean position of the eyes whose x and y are both finite; NaN where there is none."""
    x_sum, y_sum, count = np.zeros((3, len(eyes[0][0])))
    for x, y in eyes:
        seen = np.isfinite(x) & np.isfinite(y)
        np.add(x_sum, x, out=x_sum, where=seen)
        np.add(y_sum, y, out=y_sum, where=seen)
        count += seen
    count[count == 0] = np.nan
    return x_sum / count, y_sum / count


@dataclass
class Sender:
    units: Units
    description: str
    eyes: tuple[_Eye, ...]
    duration: int | None = None
    zero_is_lost: bool = False
    duration_unit_s: float = 1.0

    def __post_init__(self) -> None:
        x, y, valid = self.eyes[0]
        self._plain = len(self.eyes) == 1 and valid is None and not self.zero_is_lost
        self._columns = np.array([x, y, self.duration or 0])

    @property
    def has_duration(self) -> bool:
        return self.duration is not None

    def plain_point(self, sample: list[float]) -> tuple[float, float] | None:
        """One sample's x and y, if they need nothing of what `gaze` does."""
        x, y = sample[self.eyes[0].x], sample[self.eyes[0].y]
        is_plain = self._plain and self.duration is None and min(x, y) > _EYELINK_MISSING
        return (x, y) if is_plain else None

    def gaze(self, samples: Floats) -> Floats:
        """Rows of x, y and duration, in `units` and seconds, from rows of all the channels."""
        gaze = samples.take(self._columns, axis=1).astype(np.float64, copy=False)
        gaze[:, 2] *= np.nan if self.duration is None else self.duration_unit_s
        if not self._plain or (gaze[:, :2] <= _EYELINK_MISSING).any():
            gaze[:, 0], gaze[:, 1] = mean_of_eyes([self._seen(samples, eye) for eye in self.eyes])
        return gaze

    def _seen(self, samples: Floats, eye: _Eye) -> tuple[Floats, Floats]:
        x, y = samples[:, eye.x], samples[:, eye.y]
        if eye.valid is not None:
            x = np.where(samples[:, eye.valid] > 0, x, np.nan)
        if self.zero_is_lost:
            x = np.where((x == 0) & (y == 0), np.nan, x)
        return np.where(np.minimum(x, y) <= _EYELINK_MISSING, np.nan, x), y


def recognise(
    info_xml: str,
    *,
    x: str | int | None = None,
    y: str | int | None = None,
    units: str | None = None,
) -> Sender:
    """`x` and `y` are labels, or channel numbers from 0. Settings win over the header."""
    name, kind, channels = _parse(info_xml)
    where = f"the stream {name!r}"
    labels = [channel.label.lower() for channel in channels]
    known = next(
        (
            known
            for known in _KNOWN
            if known.name in name.lower() and all(set(eye) <= {*labels} for eye in known.eyes)
        ),
        None,
    )
    if known:
        found = [_Eye(*map(labels.index, eye)) for eye in known.eyes]
    else:
        found = _described_eyes(channels, kind)
    if (x is None) != (y is None):
        raise GazewireError(f"{where}: set both `x` and `y`, or neither")
    eyes = found
    if x is not None and y is not None:
        chosen = _Eye(_channel(x, "x", channels, where), _channel(y, "y", channels, where))
        eyes = [next((eye for eye in found if eye[:2] == chosen[:2]), chosen)]
    usual = all(eye in found for eye in eyes)
    if _in_scene(name, [channels[eye.x] for eye in eyes], usual):
        raise GazewireError(
            f"{where} gives gaze in a head-worn scene camera's image, not on a screen; map it "
            "onto the screen first, and send that as a stream of its own"
        )
    if not eyes:
        listing = ", ".join(channel.label for channel in channels[:40])
        raise GazewireError(
            f"{where} does not say which channels hold gaze; set `x` and `y` to their labels, or "
            f"numbers from 0. It has {len(channels)}: {listing}"
        )
    known = known if usual else None
    stated = channels[eyes[0].x].unit
    read_as = _UNITS.get((units or stated).lower())
    if not read_as and not units:
        tobii = stated == "screencoords" or (name.lower(), len(channels)) == ("tobii4c", 2)
        read_as = known.units if known else "normalized" if tobii else None
    if not read_as:
        said = (
            f"has the units {units or stated!r}" if units or stated else "does not give its units"
        )
        raise (GazewireError if units or stated else UnstatedUnits)(
            f'{where} {said}; set `units` to "pixels", or "normalized" for fractions of the screen'
        )
    duration = labels.index("duration") if "duration" in labels else None
    duration_unit = "" if duration is None else channels[duration].unit
    if duration_unit == stated:  # some senders give every channel one unit
        duration_unit = ""
    if duration_unit not in _SECONDS:
        raise GazewireError(
            f"{where} gives `duration` in {duration_unit!r}; send seconds, milliseconds or "
            "microseconds, or give the channel another label"
        )
    pairs = " and ".join(f"({channels[eye.x].label}, {channels[eye.y].label})" for eye in eyes)
    title = f"{known.title}: " if known else ""
    return Sender(
        read_as,
        f"{title}{'mean of ' if len(eyes) > 1 else ''}{pairs}, {read_as}",
        tuple(eyes),
        duration,
        bool(known and known.zero_is_lost),
        _SECONDS[duration_unit],
    )


def _parse(info_xml: str) -> tuple[str, str, list[_Channel]]:
    try:
        info = ElementTree.fromstring(info_xml)
        count = int(info.findtext("channel_count") or "")
    except (ElementTree.ParseError, ValueError) as error:
        raise GazewireError(f"a stream's header cannot be read: {error}") from error
    name = info.findtext("name") or ""
    if (info.findtext("channel_format") or "").strip() == "string" or not 2 <= count <= 4096:
        raise GazewireError(
            f"the stream {name!r} is not gaze, which has 2 to 4,096 numeric channels"
        )
    described = info.findall("desc/channels/channel")[:count]
    channels = [_Channel(str(number)) for number in range(count)]
    for number, element in enumerate(described):
        label, *rest = ((element.findtext(field) or "").strip() for field in _Channel._fields)
        channels[number] = _Channel(label or str(number), *(text.lower() for text in rest))
    return name, (info.findtext("type") or "").lower(), channels


def _described_eyes(channels: list[_Channel], kind: str) -> list[_Eye]:
    """By XDF's channel types, else by labels. A combined point is preferred to the two eyes."""
    labels = [channel.label.lower() for channel in channels]
    xs, ys = ([n for n, c in enumerate(channels) if c.type == t] for t in ("screenx", "screeny"))
    pairs = list(zip(xs, ys, strict=True)) if len(xs) == len(ys) else []
    if not pairs:
        for number, label in enumerate(labels):
            if match := _X_LABEL.fullmatch(label):
                partner = f"{label[: match.start(1)]}y{label[match.end(1) :]}"
                pairs += [(number, labels.index(partner))] if partner in labels else []
    if labels == ["0", "1"] and "gaze" in kind:
        pairs = [(0, 1)]
    sides = [re.search("left|right|$", channels[x].eye or labels[x]) for x, _ in pairs]
    eyes: dict[str, _Eye] = {}
    for (x, y), match in zip(pairs, sides, strict=True):
        side = match[0] if match else ""
        flag = f"valid.gaze_point.{side}_eye"
        eyes.setdefault(side, _Eye(x, y, labels.index(flag) if flag in labels else None))
    return [eyes[""]] if "" in eyes else list(eyes.values())


def _channel(wanted: str | int, setting: str, channels: list[_Channel], where: str) -> int:
    labels = [channel.label.lower() for channel in channels]
    text = str(wanted).strip().lower()
    if isinstance(wanted, str) and text in labels:
        return labels.index(text)
    if text in map(str, range(len(channels))):
        return int(text)
    raise GazewireError(
        f"{where} has no channel {wanted!r} for `{setting}`; its numbers are 0 to "
        f"{len(channels) - 1}. {suggest(text, labels)}"
    )


def _in_scene(name: str, chosen: list[_Channel], usual: bool) -> bool:
    """Other channels of a head-worn tracker may have been mapped onto a screen."""
    head_worn = re.search(r"^pupil_capture$|^pupil_labs_gaze$|neon gaze$", name.lower())
    return bool(head_worn and usual) or any(
        channel.coordinate_system == "world" or channel.label == "norm_pos_x" for channel in chosen
    )
