"""Formulas are drawn whole, and break at their loosest joints."""

import io

import numpy as np
from PIL import Image

from reader import PHONE, Reader

# The characters of each line of a formula, from the classes by which MathJax draws them.
LINES = """selector => {
    const pieces = document.querySelectorAll(
        `${selector} .formula-lines > span:not(.formula-lines)`
    );
    const lines = [];
    let floor = -Infinity;
    for (const piece of pieces) {
        const { top, bottom } = piece.getBoundingClientRect();
        if (top >= floor) lines.push("");
        floor = Math.max(floor, bottom);
        for (const { className } of piece.querySelectorAll("mjx-c")) {
            const code = parseInt(className.match(/mjx-c(\\w+)/)[1], 16);
            lines[lines.length - 1] += String.fromCodePoint(code).normalize("NFKC");
        }
    }
    return lines;
}"""


def test_two_equations_share_a_line_on_a_laptop_and_have_one_each_on_a_phone(reader):
    lines = ["pk+1=βpk−η(Ask+r),", "sk+1=sk+pk+1,"]
    reader.open("03")
    assert reader.evaluate(LINES, "#equation-eq-momentum") == ["".join(lines)]
    reader.page.set_viewport_size(PHONE)
    reader.settle()
    assert reader.evaluate(LINES, "#equation-eq-momentum") == lines
    assert reader.texts("#equation-eq-momentum .eqno") == ["(3.5)#"]


def test_no_ink_of_a_transpose_is_clipped(browser):
    """A line looks the same when nothing in it may clip."""
    with browser.new_page(device_scale_factor=2) as page:
        Reader(page).open("03")
        lines = page.locator("section > :is(p, div.math):has(.mjx-c22A4):visible").all()
        assert {line.evaluate("line => line.tagName") for line in lines} == {"P", "DIV"}

        def ink(line):
            line.scroll_into_view_if_needed()
            box = line.bounding_box()
            around = box | {"y": box["y"] - 10, "height": box["height"] + 20}
            return (np.array(Image.open(io.BytesIO(page.screenshot(clip=around)))) < 160).sum()

        drawn = [ink(line) for line in lines]
        page.add_style_tag(
            content="body #main-content .math, body #main-content .math > * { overflow: visible }"
        )
        assert drawn == [ink(line) for line in lines]
