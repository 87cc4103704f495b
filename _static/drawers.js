// On a phone the menus are drawers, which the theme leaves open over where a link leads.
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("dialog a[href]") : null;
  const drawer = link?.closest("dialog");
  if (!(link instanceof HTMLAnchorElement) || !drawer) return;

  // Closing gives the focus back to the menu's button, which can scroll the page away again.
  const samePage = link.pathname === location.pathname;
  const place = samePage ? document.getElementById(link.hash.slice(1)) : null;
  drawer.addEventListener("close", () => place?.scrollIntoView(), { once: true });
  drawer.close();
});
