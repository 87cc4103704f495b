// Sphinx's search finds whole pages. This one finds passages, in the index of tools/passages.py.
/* global Words */
addEventListener("DOMContentLoaded", async () => {
  const sections = window.BOOK_SECTIONS;
  if (!sections) return;
  const FORMULA = /(\\\(.*?\\\))/s;
  const BEFORE = 90; // The characters of an excerpt before its first match, and in all.
  const LENGTH = 280;
  const query = new URLSearchParams(location.search).get("q")?.trim() ?? "";
  const terms = Words.terms(query);

  /**
   * Prose at even places and formulas at odd ones.
   * @param {string} text
   */
  const parts = (text) => text.split(FORMULA);

  /**
   * The text with its TeX blanked, so that places in it stay the same.
   * @param {string} text
   */
  const prose = (text) =>
    parts(text)
      .map((part, index) => (index % 2 ? " ".repeat(part.length) : part))
      .join("");

  /**
   * The number of terms that a passage holds counts first, and then whether they stand together.
   * @param {Passage} passage
   */
  const judge = (passage) => {
    const hits = Words.find(prose(passage.text), terms);
    const phrase = hits.find(({ term, index, length }, place) => {
      const next = hits[place + 1];
      return next?.index === index + length + 1 && next.term !== term;
    });
    const found = new Set(hits.map(({ term }) => term));
    const score =
      100 * found.size +
      (phrase ? 40 : 0) +
      (hits.some(({ exact }) => exact) ? 20 : 0) +
      (passage.text.toLowerCase().includes(query.toLowerCase()) ? 20 : 0) +
      { title: 10, prose: 0, code: -100 }[passage.kind] +
      Math.min(hits.length, 9);
    return { passage, found, score, at: (phrase ?? hits[0])?.index ?? 0 };
  };

  /** The best passage of each section that holds every term, best first. */
  const rank = () =>
    sections
      .flatMap((section) => {
        const judged = section.passages.map(judge);
        if (!terms.every((term) => judged.some(({ found }) => found.has(term)))) return [];
        const best = judged.filter(({ found }) => found.size).sort((a, b) => b.score - a.score);
        return best.length ? [{ section, ...best[0] }] : [];
      })
      .sort((a, b) => b.score - a.score);

  /**
   * The whole words and whole formulas around a place in a text.
   * @param {string} text
   * @param {number} at
   */
  const excerpt = (text, at) => {
    const pieces = parts(text).flatMap((part, index) => (index % 2 ? [part] : part.split(/(?= )/)));
    const start = Math.max(at - BEFORE, 0);
    let end = 0;
    const kept = pieces.filter(({ length }) => (end += length) > start && end < start + LENGTH);
    return `${start ? "… " : ""}${kept.join("")}${end < start + LENGTH ? "" : " …"}`;
  };

  /**
   * @param {HTMLElement} parent
   * @param {string} text
   */
  const write = (parent, text) => {
    parts(text).forEach((textContent, index) => {
      const className = index % 2 ? "math" : "tex2jax_ignore";
      parent.append(Object.assign(document.createElement("span"), { className, textContent }));
    });
  };

  /**
   * @param {Section} section
   * @param {Passage} passage
   * @param {number} at
   */
  const summary = (section, passage, at) => {
    if (passage.kind === "code") return "In the code of this section.";
    if (passage.kind === "prose") return excerpt(passage.text, at);
    return excerpt(section.passages.find(({ kind }) => kind === "prose")?.text ?? "", 0);
  };

  const results = rank().map(({ section, passage, at }) => {
    const item = document.createElement("li");
    const link = item.appendChild(document.createElement("a"));
    link.href = `${section.page}?${new URLSearchParams({ highlight: query })}#${passage.anchor}`;
    write(link, section.title);
    const context = item.appendChild(document.createElement("p"));
    context.className = "context";
    write(context, summary(section, passage, at));
    Words.highlight(item, terms);
    return item;
  });

  for (const field of document.querySelectorAll("input")) {
    if (field.name === "q") field.value = query;
  }
  if (!query) return;
  const count = results.length;
  const status = Object.assign(document.createElement("p"), {
    className: "search-summary",
    textContent: count
      ? `Found in ${count} section${count > 1 ? "s" : ""}.`
      : "No section holds all of these words. Try fewer, or others.",
  });
  const list = Object.assign(document.createElement("ul"), { className: "search" });
  list.append(...results);
  await window.MathJax?.startup.promise;
  document.getElementById("search-results")?.replaceChildren(status, list);
  window.MathJax?.typeset([list]);
});
