// How the words of a search are matched and marked. The stemmer and the stop words are Sphinx's.
/* exported Words */
const Words = (() => {
  const WORD = /[\p{L}\p{N}_]+/gu;
  /** @type {Map<string, string>} */
  const stems = new Map();

  /** @param {string} word */
  const stem = (word) => {
    const known = stems.get(word) ?? new Stemmer().stemWord(word.toLowerCase());
    stems.set(word, known);
    return known;
  };

  /**
   * The stems to look for.
   * @param {string} query
   */
  const terms = (query) => {
    const words = query.toLowerCase().match(WORD) ?? [];
    const telling = words.filter((word) => !stopwords.includes(word));
    return [...new Set((telling.length ? telling : words).map(stem))];
  };

  /**
   * Each word of `text` that a term matches. A long term also matches the start of a word or of
   * a part of a name, so that "eigen" finds "eigenvalues" and "table" finds `read_table`.
   * @param {string} text
   * @param {string[]} wanted
   */
  const find = (text, wanted) =>
    [...text.matchAll(WORD)].flatMap(({ 0: word, index }) => {
      const begins = (/** @type {string} */ term) =>
        term.length > 3 && `_${word.toLowerCase()}`.includes(`_${term}`);
      const term = wanted.find((one) => one === stem(word)) ?? wanted.find(begins);
      return term ? [{ term, exact: term === stem(word), index, length: word.length }] : [];
    });

  /**
   * @param {Element} root
   * @param {string[]} wanted
   */
  const highlight = (root, wanted) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
    for (const text of texts) {
      if (text.parentElement?.closest(".math, script, style, noscript, .gpdit-slider")) continue;
      for (const { index, length } of find(text.data, wanted).reverse()) {
        const word = new Range();
        word.setStart(text, index);
        word.setEnd(text, index + length);
        word.surroundContents(
          Object.assign(document.createElement("span"), { className: "highlighted" }),
        );
      }
    }
  };

  return { terms, find, highlight };
})();
