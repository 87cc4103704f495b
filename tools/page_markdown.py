"""Turn the HTML of a built page into the plain Markdown that Colab and Jupyter render.

The built page is the place to start from, because there every theorem has its number and every
reference its text. An element that is not known here fails the build, so none is dropped unseen.
"""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote, urljoin, urlsplit

from bs4.element import Comment, NavigableString, PageElement, Tag

CONTAINERS = ("article", "section", "div", "dl", "dd", "figcaption")
MARKS = {"em": "*", "strong": "**"}


def has_class(tag: Tag, name: str) -> bool:
    return name in tag.get_attribute_list("class")


def children(tag: Tag) -> list[Tag]:
    return [child for child in tag.children if isinstance(child, Tag)]


@dataclass(frozen=True)
class MarkdownWriter:
    """Writes the page whose published URL is `url`. With none, links within the book are text."""

    url: str | None

    def blocks(self, tags: Iterable[Tag]) -> str:
        return "\n\n".join(filter(None, map(self.block, tags)))

    def block(self, tag: Tag) -> str:
        if has_class(tag, "math"):
            return _displayed_formula(tag)
        if has_class(tag, "admonition"):
            return textwrap.indent(self._box(tag), "> ", lambda _: True)
        if has_class(tag, "admonition-title"):
            return f"**{self.line(tag)}**"
        if has_class(tag, "citation"):
            return self.blocks(tag.select("p"))
        if has_class(tag, "sig"):
            return f"**`{_words(tag.get_text())}`**"
        if re.fullmatch(r"h\d", tag.name):
            return f"{'#' * int(tag.name[1])} {self.line(tag)}"
        if tag.name in ("p", "span", "dt"):
            return self.line(tag)
        if tag.name in ("ul", "ol"):
            return self._list(tag)
        if tag.name == "table":
            return self._table(tag)
        if tag.name == "pre":
            return f"```\n{tag.get_text().rstrip()}\n```"
        if tag.name in CONTAINERS:
            return self.blocks(children(tag))
        raise ValueError(f"The notebook copies cannot show <{tag.name}>. Add it to {__name__}.")

    def line(self, tag: Tag) -> str:
        return _words(self._contents(tag))

    def _contents(self, tag: Tag) -> str:
        return "".join(map(self._inline, tag.children))

    def _inline(self, node: PageElement) -> str:
        if isinstance(node, Comment):
            return ""
        if isinstance(node, NavigableString):
            return re.sub(r"[\\`*_$]", r"\\\g<0>", node.replace("<", "&lt;"))
        assert isinstance(node, Tag)
        if has_class(node, "math"):
            return f"${_words(node.get_text()[2:-2])}$"
        if node.name == "code":
            return f"`{node.get_text()}`"
        if node.name in MARKS:
            return _wrap(self._contents(node), MARKS[node.name], MARKS[node.name])
        if node.name == "a":
            return self._link(node)
        if node.name in ("span", "p"):
            return self._contents(node)
        raise ValueError(f"The notebook copies cannot show <{node.name}>. Add it to {__name__}.")

    def _link(self, tag: Tag) -> str:
        target = urljoin(self.url or "", str(tag["href"]))
        if not urlsplit(target).scheme:
            return self._contents(tag)
        # A bracket, as in some DOIs, would end the link early.
        return _wrap(self._contents(tag), "[", f"]({quote(target, safe=':/#?=&%')})")

    def _box(self, tag: Tag) -> str:
        return re.sub(r"^Proof\.", "*Proof.*", self.blocks(children(tag)))

    def _list(self, tag: Tag) -> str:
        items = []
        for number, item in enumerate(children(tag), start=int(str(tag.get("start", "1")))):
            mark = "- " if tag.name == "ul" else f"{number}. "
            text = textwrap.indent(self.blocks(children(item)), " " * len(mark))
            items.append(mark + text.lstrip())
        return "\n".join(items)

    def _table(self, tag: Tag) -> str:
        # A bar inside a formula would end its cell.
        head, *body = (
            [self.line(cell).replace(r"\|", r"\Vert{}").replace("|", r"\vert{}") for cell in row]
            for row in map(children, tag.select("tr"))
        )
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _displayed_formula(tag: Tag) -> str:
    """On one line, so that the marks of a quotation or a list never fall inside it."""
    number, _, formula = tag.get_text().partition(r"\[")
    label = number.strip().strip("()")
    formula = _words(formula.rstrip().removesuffix(r"\]"))
    return rf"$${formula} \tag{{{label}}}$$" if label else f"$${formula}$$"


def _words(text: str) -> str:
    return re.sub(r"[ \n]+", " ", text).strip()


def _wrap(text: str, opening: str, closing: str) -> str:
    """Put marks around `text`, inside any space at its ends, as Markdown requires."""
    core = text.strip()
    return text.replace(core, opening + core + closing, 1) if core else text
