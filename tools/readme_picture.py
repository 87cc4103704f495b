"""Photograph the built landing page for the README: ``python tools/readme_picture.py``."""

import os
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
PICTURE = ROOT / "docs" / "book.png"

if __name__ == "__main__":
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.goto((ROOT / "_build" / "html" / "chapters" / "index.html").as_uri())
        page.screenshot(path=PICTURE)
    Image.open(PICTURE).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(PICTURE)
