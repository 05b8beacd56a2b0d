// Light or dark: the system's choice, unless the reader has made another. It runs before the
// page is drawn, so that a dark page never flashes white.
"use strict";
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  const remember = (use) => {
    try {
      use(localStorage);
    } catch {
      // Storage is turned off: the choice lasts as long as the page.
    }
  };

  remember((storage) => (root.dataset.theme = storage.getItem("theme") ?? ""));
  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const wanted = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    root.dataset.theme = wanted === system() ? "" : wanted;
    remember((storage) => storage.setItem("theme", root.dataset.theme));
  });
}
