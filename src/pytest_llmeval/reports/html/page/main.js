// Puts the page together.

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

function masthead() {
  const suites = [...new Set(run.rows.map((row) => row.suite))];
  return el(
    "header.masthead",
    el("b", "pytest-llmeval"),
    el("span.muted", dotted(suites.length > 2 ? plural(suites.length, "file") : suites.join(", "), run.written)),
    el("button.link", { onclick: () => showOnly({}) }, "Go to cases"),
    el("button.link", { onclick: switchTheme }, "Light / dark"),
  );
}

document.querySelector("main").replaceWith(el("main", masthead(), overview(), casesSection()));
readAddress();
addEventListener("hashchange", readAddress);
addEventListener("keydown", (event) => {
  if (dialog.open || !isPlainKey(event)) return;
  if (event.key in STEPS) stepThroughGrid(STEPS[event.key]);
  if (event.key === "/") {
    event.preventDefault();
    filters.search.focus();
  }
});
