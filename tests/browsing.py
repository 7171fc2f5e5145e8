"""A dashboard on a port of its own, and a headless browser."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest
from support import COMMAND

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def dashboard(store, *options):
    command = [*COMMAND, "view", "--port", "0", "--store", store, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@contextmanager
def browser(**options):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("install chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = launched.new_page(**options)
        page.set_default_timeout(90_000)
        yield page
        launched.close()


def press(page, key):
    """A key on the review page, once the page takes keys."""
    page.locator(f"[data-key={key}]:not([disabled])").wait_for()
    with page.expect_navigation():
        page.keyboard.press(key)
