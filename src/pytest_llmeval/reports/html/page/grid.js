// A row for each case that the filters let through, and its results side by side.

const ROWS_AT_FIRST = 50;
const MOST_ROWS_ON_PAPER = 500;
const EXCERPT_ON_SCREEN = 400;
const EXCERPT_ON_PAPER = 1500;

const gridBox = el("div");
let gridList; // the rows as the dialog walks through them

// Draw the telling turn in short: its prompt unless the row's header has it, its tool calls, and its reply.
function gist(result, limit) {
  const turn = tellingTurn(result);
  if (!turn || result.row.kind === "classification") return null;
  const [prompt, reply] = [text(turn.prompt), text(turn.reply)];
  const isOtherPrompt = whichTurn(result, turn) && prompt !== promptOf(result.row);
  const tools = turn.tool_calls?.map((call) => `${call.name}(…)`).join(" → ");
  return [
    isOtherPrompt && turnCaption(result, turn),
    tools && code(excerpt(tools, limit)),
    (reply || (reply === "" && !tools && !turn.buttons)) && replyText(reply, [], limit),
    chips("Buttons offered", turn.buttons),
  ];
}

function resultCell(result, said, limit) {
  const needsReason = result.outcome !== "PASS" && result.outcome !== "RECORDED" && !result.reviewed;
  const reason = (needsReason || result.why) && reasonOf(result);
  return el(
    `td.${result.outcome.toLowerCase()}${result.excused ? ".excused" : ""}`,
    { "data-label": run.columns[result.column] },
    status(result),
    scoresOf(result).map(accuracyBar),
    said,
    reason && el("p.reason", excerpt(reason, limit * 0.6)),
    resultNotes(result),
  );
}

function plainCell(row, column, limit) {
  const result = row.results[column];
  if (!result) return el("td.muted", { "data-label": run.columns[column] }, "not run");
  return resultCell(result, gist(result, limit), limit);
}

function gridRow(row, columns, limit) {
  // A click that ends a selection is someone copying a reply.
  const open = (event) => (event.target.matches("button") || getSelection().isCollapsed) && openCase(row, gridList);
  const turns = Math.max(...row.results.map((result) => result?.samples[0]?.turns.length ?? 0));
  return el(
    "tr",
    { onclick: open },
    rowHeader(
      el("button.link", { "aria-haspopup": "dialog" }, row.id),
      row.kind !== "classification" && promptOf(row) && prose(excerpt(promptOf(row), limit * 0.75)),
      el("small", dotted(row.place, row.kind === "case" && turns > 1 && `${turns} turns`), tagLinks(row)),
      page.rowNotes?.(row),
    ),
    page.cells(row, columns, limit),
  );
}

function gridTable(columns, body) {
  const head = headerRow("Case", ...columns.map((column) => run.columns[column]));
  const table = el("table.grid.stacks", { style: { "--columns": columns.length } }, head, body);
  table.classList.add(columns.length <= 3 ? "few" : "many");
  return scroller("Cases", table);
}

// Draw the grid for paper, with a line that names the chosen filters. Every failure is printed.
function printedGrid({ rows, columns }, view) {
  const isFailing = (row) => columns.some((column) => [...NOT_PASSED, "ERROR"].includes(row.results[column]?.outcome));
  const printed = rows.length > MOST_ROWS_ON_PAPER && !view.outcome ? rows.filter(isFailing) : rows;
  const leftOff = rows.length - printed.length;
  const note = leftOff > 0 && `Not printed: ${plural(leftOff, "case")} with no failure or error`;
  const body = el(
    "tbody",
    printed.map((row) => gridRow(row, columns, EXCERPT_ON_PAPER)),
  );
  return [el("p.muted.caption", dotted(gridCount.textContent, viewInWords(view), note)), gridTable(columns, body)];
}

function drawGrid() {
  const view = currentView();
  const columns = page.columns(view);
  const matches = matcher(view);
  const rows = run.rows.filter((row) => columns.some((column) => matches(row.results[column])));
  rows.sort((a, b) => page.weight(b, view) - page.weight(a, view));

  const body = el("tbody");
  const { button, reveal } = paged(body, rows, (row) => gridRow(row, columns, EXCERPT_ON_SCREEN), ROWS_AT_FIRST);
  gridList = { rows, columns, reveal };
  const table = rows.length ? gridTable(columns, body) : el("p.empty", "No case matches.");
  gridBox.replaceChildren(printedAs(() => printedGrid(gridList, view), table, button));
  clearButton.hidden = Object.keys(view).length === 0;
  gridCount.textContent = (clearButton.hidden ? "" : `${count(rows.length)} of `) + plural(run.rows.length, "case");
}

function stepThroughGrid(by) {
  const buttons = [...gridBox.querySelectorAll("button:not([hidden])")];
  const current = document.activeElement.closest("tr")?.querySelector("button") ?? document.activeElement;
  buttons[Math.max(0, buttons.indexOf(current) + by)]?.focus();
}

function casesSection() {
  const keys = [
    "Click a case to read all of it. The keys ",
    el("kbd", "j"),
    " and ",
    el("kbd", "k"),
    " move between cases.",
  ];
  return section("cases", "Cases", el("span.hint", keys), filterBar(), gridBox);
}
