"""A font at one size, which measures and draws each distinct word only once."""

import functools
import importlib.util
import unicodedata
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from gazewire.stream.errors import GazewireError

KEPT_WORDS = 8192


class Typeface:
    """Without a `path`, DejaVu Sans."""

    def __init__(self, path: Path | None, size_px: int) -> None:
        try:
            self._font = ImageFont.truetype(path or _dejavu_sans(), size_px)
        except OSError as error:
            raise GazewireError(f"{path}: is not a TrueType or OpenType font ({error})") from error
        self.size_px = size_px
        self.width_px = functools.cache(self._font.getlength)
        self._stencil = functools.lru_cache(KEPT_WORDS)(self._cut_stencil)

    def draw(self, picture: Image.Image, word: str, left: int, middle: int, ink: int) -> None:
        stencil, x, y = self._stencil(word)
        picture.paste(ink, (left + x, middle + y), stencil)

    def refuse_undrawable(self, text: str) -> None:
        """A participant should never be shown empty boxes, or words in the wrong order."""
        missing = self._stencil("\U0010ffff")
        for character in sorted(set(text)):
            if unicodedata.bidirectional(character) in ("R", "AL"):
                raise GazewireError(f"cannot lay out right-to-left text, such as {character!r}")
            if unicodedata.category(character)[0] in "LNPS" and self._stencil(character) == missing:
                raise GazewireError(
                    f"the font has no {character!r}; give one that has, with --font"
                )

    def _cut_stencil(self, word: str) -> tuple[Image.Image, int, int]:
        """The word's ink, and where that begins from the middle of its left edge."""
        left, top, right, bottom = map(int, self._font.getbbox(word, anchor="lm"))
        stencil = Image.new("L", (right - left, bottom - top))
        ImageDraw.Draw(stencil).text((-left, -top), word, 255, self._font, anchor="lm")
        return stencil, left, top


def _dejavu_sans() -> Path:
    """Matplotlib brings it to every system, but is slow to import."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
