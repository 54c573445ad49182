// Cases by models, with the search and the filters. The filters are kept in the address, so a view can be shared.

const ROWS_AT_FIRST = 50;

function choice(label, everything, options) {
  const all = [["", everything], ...options].map(([value, words]) => el("option", { value }, words));
  return el("select", { "aria-label": label, onchange: applyFilters, hidden: options.length === 0 }, all);
}

const named = (entries) => entries.map(({ name }) => [name, name]);
const offeredKinds = [...kindCounts].filter(([, number]) => number > 0);
const filters = {
  search: el("input", { type: "search", "aria-label": "Search", placeholder: "Search ( / )", oninput: applyFilters }),
  outcome: choice(
    "Outcome",
    "All outcomes",
    offeredKinds.map(([kind]) => [kind, capital(kind)]),
  ),
  model: choice("Model", "All models", run.models.length > 1 ? named(run.models) : []),
  tag: choice("Tag", "All tags", named(run.tags).sort()),
};
const gridCount = el("span.muted", { role: "status" });
const clearButton = el("button.link", { onclick: () => showOnly({}) }, "Clear filters");
const gridBox = el("div");

function resultCell(result, model) {
  if (!result) return el("td.muted", { "data-label": model }, "not run");
  const reply = result.row.kind === "classification" ? null : replyOf(result);
  const tools = lastTurn(result)
    ?.tool_calls?.map((call) => `${call.name}(…)`)
    .join(" ");
  const reason = result.outcome !== "PASS" && result.outcome !== "RECORDED" && text(result.reason);
  return el(
    `td.${result.outcome.toLowerCase()}${isExcused(result) ? ".excused" : ""}`,
    { "data-label": model },
    status(result),
    scoresOf(result).map(accuracyBar),
    reply != null && prose(excerpt(reply || tools || "", 400)),
    reason && el("p.reason", excerpt(reason, 240)),
  );
}

function gridRow(row, columns, rows) {
  // A click that ends a selection is someone copying a reply.
  const open = (event) => (event.target.matches("button") || getSelection().isCollapsed) && openCase(row, rows);
  const turns = Math.max(...row.results.map((result) => result?.samples[0]?.turns.length ?? 0));
  return el(
    "tr",
    { onclick: open },
    el(
      "th",
      { scope: "row" },
      el("button.link", { "aria-haspopup": "dialog" }, row.id),
      row.kind !== "classification" && promptOf(row) && prose(excerpt(promptOf(row), 300)),
      el("small", dotted(row.place, row.kind === "case" && turns > 1 && `${turns} turns`, ...tagsOf(row))),
    ),
    columns.map((column) => resultCell(row.results[column], run.models[column].name)),
  );
}

function drawGrid() {
  const [search, outcome, model, tag] = Object.values(filters).map((control) => control.value);
  const words = searchable(search).split(" ").filter(Boolean);
  const columns = [...run.models.keys()].filter((column) => !model || run.models[column].name === model);
  const matches = (result) =>
    result &&
    (!outcome || KINDS.get(outcome)(result)) &&
    (!tag || result.tags.includes(tag)) &&
    mentions(result, words);
  const rows = run.rows.filter((row) => columns.some((column) => matches(row.results[column])));

  const body = el("tbody");
  const more = paged(body, rows, (row) => gridRow(row, columns, rows), ROWS_AT_FIRST);
  const head = headerRow("Case", ...columns.map((column) => run.models[column].name));
  const table = el("table.grid.stacks", { style: { "--columns": columns.length } }, head, body);
  table.classList.toggle("few", columns.length <= 3);
  gridBox.replaceChildren(rows.length ? scroller("Cases", table) : el("p.empty", "No case matches."), more);
  clearButton.hidden = !(search || outcome || model || tag);
  gridCount.textContent = (clearButton.hidden ? "" : `${count(rows.length)} of `) + plural(run.rows.length, "case");
}

function applyFilters() {
  drawGrid();
  const chosen = Object.entries(filters).map(([name, control]) => [name, control.value]);
  try {
    history.replaceState(null, "", `#${new URLSearchParams(chosen.filter(([, value]) => value))}`);
  } catch {
    // A sandboxed frame has no address to keep them in.
  }
}

function setFilters(values) {
  for (const [name, control] of Object.entries(filters)) {
    control.value = values[name] ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
}

function readAddress() {
  setFilters(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  drawGrid();
  if (!clearButton.hidden) document.getElementById("cases").scrollIntoView();
}

function showOnly(values) {
  setFilters(values);
  applyFilters();
  gridBox.querySelector("button")?.focus({ preventScroll: true });
  document.getElementById("cases").scrollIntoView();
}

function stepThroughGrid(by) {
  const buttons = [...gridBox.querySelectorAll("button:not([hidden])")];
  buttons[Math.max(0, buttons.indexOf(document.activeElement) + by)]?.focus();
}

function casesSection() {
  const bar = el("div.filters", { role: "search" }, Object.values(filters), gridCount, clearButton);
  const keys = ["Open a case for the whole story. ", el("kbd", "j"), " and ", el("kbd", "k"), " move between cases."];
  return section("cases", "Cases", keys, bar, gridBox);
}
