"""The session's stimuli, as the pages show them."""

import html
import math
import re
from pathlib import Path
from typing import Literal

import msgspec

from gazewire.files.table_text import TextFile
from gazewire.stream.errors import GazewireError
from gazewire.stream.stage import Rect, Stage

MOST_TEXT_BYTES = 2**20
MOST_TAGS = 50_000
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".svg", ".tif", ".tiff")
MARKDOWN, HTML = (".md", ".markdown"), (".html", ".htm")
TEXTS = (".txt", *MARKDOWN, *HTML)
_KEPT_TAGS = (
    "p div section article header footer h1 h2 h3 h4 h5 h6 ul ol li dl dt dd blockquote pre hr br "
    "table caption thead tbody tr th td figure figcaption b strong i em u s sub sup code small mark"
)


class Exhibit(msgspec.Struct, frozen=True):
    """A stimulus with no file, or one that cannot be read, has the kind ""."""

    name: str
    fps: float
    size: tuple[float, float] | None
    rect: Rect | None
    fills_rect: bool  # the session states the rectangle, so the file's own shape gives way
    kind: Literal["", "video", "picture", "text"] = ""
    file_name: str = ""
    url: str = ""
    html: str = ""
    problem: str = ""


class Stimuli:
    """`files` are the only ones of the user's that the server gives out, by number."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.files: list[Path] = []
        self.warnings: list[str] = []
        self._exhibits = {name: self._prepare(name) for name in stage.stimuli}

    def __getitem__(self, name: str) -> Exhibit:
        return self._exhibits.get(name) or self._prepare(name)

    def _prepare(self, name: str) -> Exhibit:
        clip, stated = self._stage.clip(name), self._stage.stimuli.get(name)
        bare = Exhibit(name, clip.fps, clip.size, clip.rect, bool(stated and stated.rect))
        if clip.file is None:
            return msgspec.structs.replace(bare, problem=f"[stimuli.{name}] has no `file` to show")
        try:
            return self._with_file(
                msgspec.structs.replace(bare, file_name=clip.file.name), clip.file
            )
        except GazewireError as error:
            self.warnings.append(str(error))
            return msgspec.structs.replace(bare, problem=str(error))

    def _with_file(self, exhibit: Exhibit, file: Path) -> Exhibit:
        if not file.is_file():
            raise GazewireError(f"{file}: not found, so {exhibit.name!r} cannot be shown")
        if file.suffix.lower() in TEXTS:
            return msgspec.structs.replace(exhibit, kind="text", html=document_html(file))
        url = f"/stimulus/{len(self.files)}"
        self.files.append(file)
        if file.suffix.lower() in PICTURES:
            return msgspec.structs.replace(exhibit, kind="picture", url=url)
        fps = _frame_rate(file) or exhibit.fps
        if not math.isclose(fps, exhibit.fps, rel_tol=5e-4):
            self.warnings.append(
                f"{file.name} has {fps:.5g} frames a second, but the session says {exhibit.fps:g}. "
                f"The pages number its real frames; set `fps` under [stimuli.{exhibit.name}]"
            )
        return msgspec.structs.replace(exhibit, kind="video", url=url, fps=fps)


def document_html(file: Path) -> str:
    """A text, Markdown or HTML file as HTML that can only format: no script, link or picture."""
    import nh3
    from markdown_it import MarkdownIt

    text = TextFile(file).read(MOST_TEXT_BYTES, "1 MiB for a text; split it").decode()
    if file.suffix.lower() in MARKDOWN:
        text = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
    elif file.suffix.lower() not in HTML:
        # With no blank line anywhere, each line is a paragraph, as word processors save them.
        paragraphs = re.split(r"\n[^\S\n]*\n", text.strip())
        paragraphs = paragraphs if len(paragraphs) > 1 else text.splitlines()
        text = "".join(f"<p>{html.escape(part)}</p>" for part in paragraphs if part.strip())
    if text.count("<") > MOST_TAGS:
        raise GazewireError(f"{file}: is over the limit of {MOST_TAGS:,} tags; split it")
    safe = nh3.clean(
        text,
        tags=set(_KEPT_TAGS.split()),
        clean_content_tags={"script", "style", "title"},
        attributes={"*": {"dir", "lang", "colspan", "rowspan", "start"}},
    )
    if not nh3.clean(safe, tags=set()).strip():
        raise GazewireError(f"{file}: has no words to read")
    return safe


def _frame_rate(video: Path) -> float | None:
    """A browser tells a frame's time but not its number, nor the video's rate."""
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(str(video.resolve()), cv2.CAP_FFMPEG)
    fps = capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    return fps if 0 < fps < math.inf else None
