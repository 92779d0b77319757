"""The words of a plain text, Markdown or HTML file."""

import html
import re
from pathlib import Path

from gazewire.files.table_text import TextFile
from gazewire.sinks.dashboard.stimuli import HTML, MARKDOWN, document_html
from gazewire.stream.errors import GazewireError

MOST_TEXT_BYTES = 16 * 2**20
MARKED_UP = (*MARKDOWN, *HTML)
_BLOCKS = "p div section article header footer h1 h2 h3 h4 h5 h6 li dt dd blockquote pre tr caption"


def read_text(path: Path) -> str:
    """In any usual encoding. Of markup, the words that a participant's page would show."""
    file = TextFile(path)
    if "\0" in file.head or file.head.startswith(("%PDF", "{\\rtf")):
        raise GazewireError(f"{path}: is not plain text; save it as a .txt file")
    if path.suffix.lower() in MARKED_UP:
        text = _paragraphs(document_html(path))
    else:
        text = file.read(MOST_TEXT_BYTES, "16 MiB for a text").decode()
    if not any(map(str.isalnum, text)):
        raise GazewireError(f"{path}: holds no words")
    return text


def _paragraphs(markup: str) -> str:
    import nh3

    bare = nh3.clean(markup, tags={*_BLOCKS.split(), "br", "td", "th"}, attributes={"*": set()})
    blocks = re.split(r"<[^>]*>", re.sub(r"</?(?:br|td|th)>", " ", bare))
    return "\n\n".join(" ".join(html.unescape(block).split()) for block in blocks)
