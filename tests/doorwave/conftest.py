import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = "chromium", "chromium-browser", "google-chrome", "chrome"
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium on the PATH")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        flags = ["--disable-background-networking", *["--no-sandbox"] * as_root]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def undrawn(monkeypatch):
    """Reports get empty figure files, for tests in which drawing is not the point."""

    def touch(figure, *paths):
        for path in paths:
            path.touch()

    monkeypatch.setattr("doorwave.report.page.save_picture", touch)
