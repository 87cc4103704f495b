// Phones hide scroll bars, so this marks what is cut off, and at which end: see book.css.
addEventListener("DOMContentLoaded", async () => {
  const SCROLLERS = "div.math mjx-container, .pst-scrollable-table-container, pre";
  const SLACK = 2; // pixels, for rounding

  /** @param {Element} box */
  const mark = (box) => {
    const hidden = box.scrollWidth - box.clientWidth;
    box.classList.toggle("scrolls", hidden > SLACK);
    box.classList.toggle("more-to-the-right", hidden - box.scrollLeft > SLACK);
  };

  await window.MathJax?.startup.promise;
  const boxes = document.querySelectorAll(`article :is(${SCROLLERS})`);
  // A cue changes the size of its box, which an observer may not do in the same frame.
  const sizes = new ResizeObserver((changes) =>
    requestAnimationFrame(() => changes.forEach(({ target }) => mark(target))),
  );
  for (const box of boxes) {
    sizes.observe(box);
    box.addEventListener("scroll", () => mark(box));
  }
  document.fonts.addEventListener("loadingdone", () => boxes.forEach(mark));
});
