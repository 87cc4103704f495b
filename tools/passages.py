"""The Sphinx extension that indexes the book by passage, for ``_static/search.js`` to search."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx.application import Sphinx

from page_markdown import has_class

INDEX = "passages.js"  # A script, because a page opened from a file may not fetch data.
HEADINGS = "h1, h2, h3, h4, dt.sig"
PASSAGES = f"{HEADINGS}, p, pre"
UNSEARCHED = "script, style, summary, .headerlink, .notebook-buttons, .toctree-wrapper"


def sections(page: str, html: str) -> Iterator[dict[str, Any]]:
    """The passages under each heading or API entry of a built page."""
    (article,) = BeautifulSoup(html, "html.parser").select("article")
    for tag in article.select(UNSEARCHED):
        tag.extract()
    groups: list[tuple[str, list[dict[str, str]]]] = []
    for tag in article.select(PASSAGES):
        anchor = next(str(node["id"]) for node in (tag, *tag.parents) if node.has_attr("id"))
        # An entry's anchor is its full name, which is what a reader searches for.
        text = anchor if has_class(tag, "sig") else " ".join(tag.get_text().split())
        if tag.css.match(HEADINGS):
            groups.append((f"{groups[0][0]} › {text}" if groups else text, []))
        groups[-1][1].append({"kind": _kind(tag), "anchor": anchor, "text": text})
    for title, passages in groups:
        yield {"page": page, "title": title, "passages": passages}


def _kind(tag: Tag) -> str:
    return {"p": "prose", "pre": "code"}.get(tag.name, "title")


def anchor_passages(app: Sphinx, doctree: nodes.document, page: str) -> None:
    blocks = doctree.findall(lambda node: isinstance(node, nodes.paragraph | nodes.literal_block))
    for number, block in enumerate(blocks):
        assert isinstance(block, nodes.Element)
        block["ids"] = block["ids"] or [f"passage-{number}"]


def equip_search_page(
    app: Sphinx, page: str, template: str, context: dict[str, Any], _: object
) -> str | None:
    if page != "search":
        return None
    app.add_js_file(INDEX)
    app.add_js_file(app.config.mathjax_path, loading_method="defer")  # Excerpts hold formulas.
    return "passage_search.html"


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        site = Path(app.outdir)
        pages = [f"{name}.html" for name in sorted(app.env.found_docs)]
        index = [
            section
            for page in pages
            for section in sections(page, (site / page).read_text(encoding="utf-8"))
        ]
        script = f"window.BOOK_SECTIONS = {json.dumps(index, separators=(',', ':'))};\n"
        (site / "_static" / INDEX).write_text(script, encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    templates = str(Path(__file__).with_name("templates"))
    app.connect("config-inited", lambda _, config: config.templates_path.append(templates))
    app.connect("doctree-resolved", anchor_passages)
    app.connect("html-page-context", equip_search_page)
    app.connect("build-finished", write_index)
    return {"parallel_read_safe": True}
