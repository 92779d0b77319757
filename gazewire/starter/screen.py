"""This machine's screen, as a session file states it."""

import sys
from dataclasses import dataclass

import screeninfo

from gazewire.stream.errors import GazewireError

USUAL_PIXELS = (1920, 1080)
USUAL_WIDTH_MM = 345  # a 15.6-inch laptop
LEAST_PIXELS = 320


@dataclass(frozen=True)
class Geometry:
    pixels: tuple[int, int]
    mm: tuple[int, int]
    measured: bool  # or else `mm` is assumed


def screen_geometry(pixels: tuple[float, float] | None = None) -> Geometry:
    """The main display or, with `pixels`, the one that has them, which may be elsewhere."""
    displays = _displays()
    width, height = map(round, pixels or next(iter(displays), USUAL_PIXELS))
    if min(width, height) < LEAST_PIXELS:
        raise GazewireError(f"{width}x{height} is too small for a screen in pixels, like 1920x1080")
    measured_mm = displays.get((width, height))
    width_mm = measured_mm or USUAL_WIDTH_MM
    mm = (width_mm, round(width_mm * height / width))
    return Geometry((width, height), mm, bool(measured_mm))


def _displays() -> dict[tuple[int, int], int | None]:
    """Each size in device pixels, the main display's first, with its width in millimetres."""
    try:
        monitors = screeninfo.get_monitors()
    except screeninfo.ScreenInfoError:
        return {}
    scales = [1.0] * len(monitors)
    if str(sys.platform) == "darwin":  # screeninfo counts a Retina display in points
        from AppKit import NSScreen  # type: ignore[import-not-found]  # screeninfo brings it

        scales = [screen.backingScaleFactor() for screen in NSScreen.screens()]
    displays: dict[tuple[int, int], int | None] = {}
    for each, scale in sorted(
        zip(monitors, scales, strict=False), key=lambda p: not p[0].is_primary
    ):
        displays.setdefault((round(each.width * scale), round(each.height * scale)), each.width_mm)
    return displays
