from passages import sections

PAGE = r"""<nav><p>Menu</p></nav><article><section id="top">
    <h1>Scores<a class="headerlink">#</a></h1>
    <p class="notebook-buttons">Download the notebook</p>
    <p id="passage-0">For <span class="math">\(t&gt;0\)</span>,
        <em>descend</em>.</p>
    <div class="math">\[x^2\]</div>
    <section id="steps"><h2>Steps</h2>
        <div id="passage-1"><pre>s = 0</pre></div><script>const hidden = 1</script>
        <dl><dt class="sig" id="gpdit.train">train(data)</dt><dd><p id="p">Trains.</p></dd></dl>
    </section></section></article>"""


def test_a_page_is_indexed_by_passage_under_its_headings_and_entries():
    index = {
        section["title"]: [tuple(passage.values()) for passage in section["passages"]]
        for section in sections("one.html", PAGE)
    }
    assert index == {
        "Scores": [("title", "top", "Scores"), ("prose", "passage-0", r"For \(t>0\), descend.")],
        "Scores › Steps": [("title", "steps", "Steps"), ("code", "passage-1", "s = 0")],
        "Scores › gpdit.train": [
            ("title", "gpdit.train", "gpdit.train"),
            ("prose", "p", "Trains."),
        ],
    }
