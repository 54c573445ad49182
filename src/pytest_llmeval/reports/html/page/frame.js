// Put a page together. The last script defines `page`, which is what report.html and compare.html do differently:
//   overview()                   the sections above the grid
//   filters                      see filters.js
//   columns(view), columnNoun    the columns that a view shows, and what one is
//   cells(row, columns, limit)   a row's cells, with texts of about `limit` characters
//   weight(row, view)            the rows with the greatest come first
//   rowNotes(row)                optional: more for a row's header
//   counterparts(result, shown)  optional: each `result` to compare its words with, and the `tag` for the marks
//   changeWords                  optional: the page's own words for some changes

const STEPS = { j: 1, k: -1 };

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
    el("button.link", { onclick: goToCases }, "Go to cases"),
    el("button.link", { onclick: switchTheme }, "Light / dark"),
  );
}

// Draw a count that shows its cases when it is clicked. With an outcome, it has that outcome's sign.
function countButton(number, words, view, outcome) {
  const content = [outcome && sign(outcome), el("b", count(number)), ` ${words}`];
  const tone = outcome?.toLowerCase() ?? "plain";
  return number > 0 && el(`button.count.${tone}`, { onclick: () => showOnly(view) }, content);
}

function warningSection() {
  const draw = (warning) => el("li", el("b", "Warning: "), sentence(warning));
  return run.warnings.length > 0 && el("section", { id: "warnings" }, pagedList("ul.warnings", run.warnings, draw, 10));
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  const isSearch = event.key === "/" && !opened;
  if (!isSearch && !Object.hasOwn(STEPS, event.key)) return;
  event.preventDefault(); // or a filter that has the focus would jump to an option with this letter
  if (isSearch) controls.get("search").focus();
  else if (opened) stepCase(STEPS[event.key]);
  else stepThroughGrid(STEPS[event.key]);
}

function start() {
  const main = el("main", masthead(), page.overview(), casesSection());
  document.querySelector("main").replaceWith(main);
  drawGrid();
  followAddress();
  addEventListener("keydown", onKey);
  addEventListener("beforeprint", () => {
    addEventListener("afterprint", unfoldAll(opened ? dialog : main), { once: true });
  });
}
