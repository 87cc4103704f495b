import pytest
from bs4 import BeautifulSoup

from page_markdown import MarkdownWriter, children

PAGE = "https://book.example/chapters/one.html"


def markdown(html, url=PAGE):
    return MarkdownWriter(url).blocks(children(BeautifulSoup(html, "html.parser")))


def test_a_theorem_is_a_quotation_with_its_numbered_formula_on_one_line():
    theorem = r"""<div class="proof theorem admonition">
        <p class="admonition-title"><span>Theorem 3.1 </span> (Descent)</p>
        <section><p>For <span class="math">\(t&gt;0\)</span>,</p>
        <div class="math"><span class="eqno">(3.2)</span>\[
        s_k \to
        s^*.
        \]</div></section></div>"""
    assert markdown(theorem).splitlines() == [
        "> **Theorem 3.1 (Descent)**",
        "> ",
        "> For $t>0$,",
        "> ",
        r"> $$s_k \to s^*. \tag{3.2}$$",
    ]


def test_links_within_the_book_lead_to_the_site_or_are_text():
    text = (
        '<p>By<a href="two.html#lem"> Lemma 2.1</a> and <a href="https://a.example/(1)">A</a></p>'
    )
    outside = "[A](https://a.example/%281%29)"
    lemma = "[Lemma 2.1](https://book.example/chapters/two.html#lem)"
    assert markdown(text) == f"By {lemma} and {outside}"
    assert markdown(text, None) == f"By Lemma 2.1 and {outside}"


def test_prose_that_looks_like_markup_stays_prose():
    text = "<p>s* costs $5, a_b &lt;c&gt; <code>a_b</code> <em>so </em>on</p>"
    assert markdown(text) == r"s\* costs \$5, a\_b &lt;c> `a_b` *so* on"


def test_a_bar_in_a_formula_does_not_end_a_table_cell():
    cell = r'<td><p><span class="math">\(\|s\|+|m|\)</span></p></td>'
    table = markdown(f"<table><tr><th><p>size</p></th></tr><tr>{cell}</tr></table>")
    assert table.splitlines()[2] == r"| $\Vert{}s\Vert{}+\vert{}m\vert{}$ |"


def test_a_list_keeps_its_first_number():
    assert markdown('<ol start="9"><li><p>a</p></li><li><p>b</p></li></ol>') == "9. a\n10. b"


@pytest.mark.parametrize("html", ["<video></video>", "<p>a <img></p>"])
def test_an_unknown_element_is_an_error(html):
    with pytest.raises(ValueError, match="cannot show"):
        markdown(html)
