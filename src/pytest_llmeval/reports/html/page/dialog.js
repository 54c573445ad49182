// The dialog that shows one case, and walks through the list that it was opened from.

const dialog = document.querySelector("dialog");

// Null, or the open `row` and its `list`. A list has `rows`, the `columns` to show, and `reveal(index)` for a row's node.
let opened = null;

// A case's name in the address is the node id of any of its results, or else its id.
const rowNamed = (name) =>
  results.find((result) => result.nodeid === name)?.row ?? run.rows.find((row) => row.id === name);

// In a comparison, one result of an old run may stand in several rows.
function nameInAddress(row) {
  const names = row.results.filter(Boolean).map((result) => result.nodeid);
  return names.find((name) => rowNamed(name) === row) ?? names[0];
}

function caseHeader(row, { rows }) {
  const index = rows.indexOf(row);
  const button = (words, by) => el("button", { onclick: () => stepCase(by), disabled: !rows[index + by] }, words);
  return el(
    "header",
    el("div", el("h2", { id: "case-title" }, row.id), el("small", row.place, tagLinks(row)), page.rowNotes?.(row)),
    el(
      "nav",
      el("small", `${count(index + 1)} of ${count(rows.length)}`),
      button("Previous", -1),
      button("Next", 1),
      el("button", { onclick: closeCase }, "Close"),
    ),
  );
}

// Where an open case scrolls to, in order of preference: a word that was searched for, a change between runs, a failure.
const POINTS_OF_INTEREST = [
  "mark.found",
  ".compared .entry :is(ins, del)",
  ".telling .tool.wrong .fault",
  ".telling .not-passed",
  ".telling",
];

// A long reply has a scroll bar of its own, so each column is scrolled first. The best point of all has the last word.
function scrollToInterest(body) {
  for (const part of [...body.querySelectorAll("article"), body]) {
    const points = POINTS_OF_INTEREST.flatMap((selector) => [...part.querySelectorAll(selector)]);
    body.scrollTop = 0;
    points.find((node) => node.checkVisibility())?.scrollIntoView({ block: "nearest" });
  }
}

function openCase(row, list, columns = list.columns) {
  const present = row.results.filter(Boolean);
  const shown = present.filter((result) => columns.includes(result.column));
  const others = plural(present.length - shown.length, `other ${page.columnNoun}`);
  const showAll = el("button.link", { onclick: () => openCase(row, list, everyColumn) }, `Show ${others}`);
  const body = el("div.case-body", { tabindex: "0" }, caseBody(row, shown), shown.length < present.length && showAll);
  dialog.replaceChildren(caseHeader(row, list), body);
  if (!dialog.open) dialog.showModal();
  body.focus();
  showFound(body, list === gridList ? searchWords(currentView()) : []);
  scrollToInterest(body);
  opened = { row, list };
  keepInAddress();
}

function stepCase(by) {
  const { row, list } = opened;
  const next = list.rows[list.rows.indexOf(row) + by];
  if (next) openCase(next, list);
}

// The reader goes on from the case that they saw last, which need not be the one that they opened.
function closeCase() {
  if (!opened) return;
  const { row, list } = opened;
  opened = null;
  dialog.close();
  list.reveal(list.rows.indexOf(row))?.querySelector("button").focus();
  keepInAddress();
}

dialog.addEventListener("cancel", (event) => {
  const zoomed = dialog.querySelector(".zoomed");
  event.preventDefault();
  if (zoomed) zoomed.classList.remove("zoomed");
  else closeCase();
});
// A browser may close it without asking.
dialog.addEventListener("close", () => dialog.open || closeCase());
// Only the backdrop is the dialog itself: its children cover the rest.
dialog.addEventListener("mousedown", (event) => {
  if (event.target !== dialog) return;
  event.preventDefault(); // or the press would take the focus away again
  closeCase();
});
