// Follows the system's colours until the reader chooses others, and prints on white.
(() => {
  const page = document.documentElement.dataset;
  const darkSystem = matchMedia("(prefers-color-scheme: dark)");
  const printing = matchMedia("print");

  /** @param {boolean} onPaper */
  const paint = (onPaper) => {
    const dark = page.mode === "auto" ? darkSystem.matches : page.mode === "dark";
    page.theme = dark && !onPaper ? "dark" : "light";
  };

  // The theme's own `default_mode: auto` leaves a page with no colours until it has loaded, and
  // for good where scripts are off.
  page.mode = localStorage.getItem("mode") ?? "auto";
  paint(false);
  addEventListener("beforeprint", () => paint(true));
  addEventListener("afterprint", () => paint(false));
  printing.addEventListener("change", () => paint(printing.matches));
})();
