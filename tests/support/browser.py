"""Real Chromium. A test module gets the fixtures by importing `chromium` and `open_page`."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support import need

PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
expect.set_options(timeout=30_000)  # like `wait_for`; a busy machine can take more than 5 s


@contextmanager
def launch(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=PROGRAM, args=[*OFFLINE, *flags])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def chromium():
    need(PROGRAM, "Chromium on the PATH")
    with launch() as browser:
        yield browser


@pytest.fixture
def open_page(chromium):
    """Opens a URL on a display of `size` CSS pixels. An error in any page fails the test."""
    contexts, errors = [], []

    def open_url(url, size=(1280, 720), pixel_ratio=1):
        display = {"width": size[0], "height": size[1]}
        contexts.append(
            chromium.new_context(viewport=display, screen=display, device_scale_factor=pixel_ratio)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.stack or str(error)))
        page.goto(url)
        return page

    yield open_url
    for context in contexts:
        context.close()
    assert not errors
