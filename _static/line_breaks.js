// MathJax 3 sets a formula as one unbreakable line. This regroups each into nested pieces that
// wrap where there is no room, loosest joint first: see formulas.css.
(() => {
  const RELATIONS = "=≤≥<>≈∝≲≳←→";
  const SIGNS = "+−";
  const OPENING = "([{⟨";
  const CLOSING = ")]}⟩";
  const BARS = "|‖∥";
  const WRAPPERS = "mjx-msub, mjx-msup, mjx-msubsup, mjx-texatom, mjx-mstyle";
  const ONLY_CELL =
    ":scope > mjx-mtable:only-child > * > * > mjx-mtr:only-child > mjx-mtd:only-child";

  /**
   * One item of a formula. `bond` is how firmly it holds to the item before it, and `gap` is the
   * width, in em, of a space that vanishes at the end of a line.
   * @typedef {{element: Element, bond: number, gap: number}} Item
   */

  /**
   * What an item is, less its scripts and its size.
   * @param {Element} element
   * @returns {Element}
   */
  const core = (element) =>
    element.matches(WRAPPERS) && element.firstElementChild
      ? core(element.firstElementChild)
      : element;

  /** @param {Element} element */
  const symbol = (element) => {
    const glyph = element.matches("mjx-mo") ? element.firstElementChild : null;
    const code = glyph?.className.match(/mjx-c([0-9A-F]+)/);
    return code ? String.fromCodePoint(parseInt(code[1], 16)) : "?";
  };

  /**
   * As in print: a line breaks at a wide space, else before a relation, else before a sign, and
   * inside enlarged brackets only when all of those fail.
   * @param {Element} formula
   * @returns {Item[]}
   */
  const weigh = (formula) => {
    /** @type {{mark: string, large: boolean}[]} */
    const brackets = [];
    const items = [];
    let gap = 0;
    for (const element of formula.children) {
      const inner = /** @type {HTMLElement} */ (core(element));
      const width = inner.matches("mjx-mspace") ? parseFloat(inner.style.width) : 0;
      if (width >= 1 && items.length) {
        gap += width;
        continue;
      }
      const mark = symbol(inner);
      const depth = brackets.every(({ large }) => large) ? brackets.length : Infinity;
      // One letter, as in "y = ...", does not deserve a line.
      const afterLetter = items.length === 1 && core(items[0].element).matches("mjx-mi");
      let bond = Infinity;
      if (gap) bond = -gap;
      else if (RELATIONS.includes(mark) && !afterLetter) bond = 2 * depth;
      // MathJax leaves a space of size 3 before a sign only if it joins two terms.
      else if (SIGNS.includes(mark) && element.getAttribute("space") === "3") bond = 2 * depth + 1;
      items.push({ element, bond, gap });
      gap = 0;

      if (CLOSING.includes(mark)) {
        // A lone bar, as in KL(P‖Q), ends with the bracket around it.
        while (BARS.includes(brackets.pop()?.mark ?? "?"));
      } else if (BARS.includes(mark) && brackets.at(-1)?.mark === mark) brackets.pop();
      else if ((OPENING + BARS).includes(mark)) brackets.push({ mark, large: inner !== element });
    }
    return items;
  };

  /**
   * @param {Item[]} items
   * @returns {HTMLElement}
   */
  const group = (items) => {
    const piece = document.createElement("span");
    const loosest = Math.min(...items.slice(1).map(({ bond }) => bond));
    if (loosest === Infinity) {
      piece.append(...items.map(({ element }) => element));
      return piece;
    }
    const starts = items.flatMap(({ bond }, index) => (!index || bond === loosest ? [index] : []));
    piece.className = "formula-lines";
    piece.style.columnGap = `${items[starts[1]].gap}em`;
    piece.append(...starts.map((start, index) => group(items.slice(start, starts[index + 1]))));
    return piece;
  };

  addEventListener("DOMContentLoaded", async () => {
    await window.MathJax?.startup.promise;
    for (const formula of document.querySelectorAll("mjx-math")) {
      // Sphinx puts a formula that holds a matrix or cases in a table of one cell.
      const items = weigh(formula.querySelector(ONLY_CELL) ?? formula);
      if (items.some(({ bond }) => bond < Infinity)) formula.replaceChildren(group(items));
    }
  });
})();
