// Builds the sliders of one static explorer, and shows the stored frame that they choose.
(() => {
  const root = /** @type {HTMLElement} */ (document.currentScript?.parentElement);
  /**
   * @type {{
   *   alt: string,
   *   sliders: {label: string, texts: string[], start: number}[],
   *   frames: Record<string, number[]>,
   *   pictures: string[],
   * }}
   */
  const data = JSON.parse(root.querySelector('script[type="application/json"]')?.textContent ?? "");

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {HTMLElement} parent
   * @param {Tag} tag
   * @param {Record<string, string>} properties
   */
  const add = (parent, tag, properties) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));

  const view = add(root, "div", { className: "gpdit-view" });
  const rows = add(view, "div", { className: "gpdit-controls" });
  const panels = add(view, "div", { className: "gpdit-panels" });
  const controls = data.sliders.map(({ label, texts, start }) => {
    const row = add(rows, "label", { className: "gpdit-slider" });
    add(row, "span", { textContent: label });
    const input = add(row, "input", {
      type: "range",
      autocomplete: "off", // Otherwise Back moves the slider, and sends no event to redraw by.
      max: `${texts.length - 1}`,
      value: `${start}`,
    });
    return { input, texts, readout: add(row, "span", { ariaHidden: "true" }) };
  });

  const show = () => {
    for (const { input, texts, readout } of controls) {
      input.ariaValueText = readout.textContent = texts[input.valueAsNumber];
    }
    const frame = data.frames[controls.map(({ input }) => input.value).join()];
    const images = panels.querySelectorAll("img");
    frame.forEach((picture, index) => {
      const alt = index ? `Panel ${index + 1} of the same figure.` : data.alt;
      (images[index] ?? add(panels, "img", { alt })).src = data.pictures[picture];
    });
    view.style.setProperty("--panels", `${frame.length}`);
  };
  view.style.setProperty("--sliders", `${controls.length}`);
  root.addEventListener("input", show);
  show();
})();
