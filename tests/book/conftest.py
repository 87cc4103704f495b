"""Opens the built book in Chromium, with everything but its own files blocked."""

from pathlib import Path

import pytest

from built import PAGES, SITE


@pytest.fixture(scope="session", autouse=True)
def site_is_built():
    if not SITE.is_dir():
        pytest.fail("Run `make book` first.")


@pytest.fixture(scope="module", params=PAGES, ids=lambda name: Path(name).name)
def opened(browser, request):
    """A page with its maths typeset and its folds open, and the faults that it has logged."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []

    def block(route):
        faults.append(f"asked the network for {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith("file:"), block)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda note: faults.append(note.text) if note.type == "error" else None)
    page.goto((SITE / f"{request.param}.html").as_uri())
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")
    page.evaluate("""() => {
        document.querySelectorAll("article details").forEach(fold => fold.open = true);
        document.querySelectorAll(".toggle-hidden")
            .forEach(fold => fold.classList.remove("toggle-hidden"));
    }""")
    yield page, faults
    page.close()


@pytest.fixture
def page(opened):
    page, faults = opened
    yield page
    assert not faults
