"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from gazewire.cli import main
from support import ROOT, data, need

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
PAGE_TIMEOUT_S = 150


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def commands(page):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info.strip() == "sh run"]


def headings(page):
    """Their anchors, as GitHub makes them."""
    found = tokens(page)
    titles = (found[n + 1].content for n, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def label(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=label)
def test_the_commands_run(page, tmp_path):
    need(os.name == "posix" and shutil.which("bash"), "bash")
    script = "".join(commands(page))
    if re.search(r"\bdata/", script):
        (tmp_path / "data").symlink_to(data("."))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = subprocess.Popen(
        ["bash", "-euxo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    )
    try:
        output, _ = shell.communicate(timeout=PAGE_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        os.killpg(shell.pid, signal.SIGKILL)
        output, _ = shell.communicate()
    assert shell.returncode == 0, output[-3000:]
    assert "Traceback" not in output


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_commands_that_need_a_person_or_a_device_are_spelt_as_the_cli_takes_them(page):
    blocks = (t.content for t in tokens(page) if t.type == "fence" and t.info.strip() == "sh")
    for line in re.findall(r"(?:^|&& )gazewire (.*)", "".join(blocks).replace("\\\n", ""), re.M):
        command, words = main, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        context = click.Context(command)
        assert command.make_parser(context).parse_args(words)[1] == [], line


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_the_links_resolve(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    broken = []
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline)):
        parts = urlsplit(link)
        if not parts.scheme:
            target = page.parent / unquote(parts.path) if parts.path else page
            is_page = target.suffix == ".md" and parts.fragment
            if not target.exists() or (is_page and unquote(parts.fragment) not in headings(target)):
                broken.append(link)
    assert not broken
