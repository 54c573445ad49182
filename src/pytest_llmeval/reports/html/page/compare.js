// compare.html: several runs, with a column for each. A result is compared with the last earlier one that was measured.

const isHistory = run.columns.length > 2;
const earlierResult = (result) => result.row.results[result.earlier];
const modelsOf = (row) => [...new Set(row.results.filter(Boolean).map((result) => result.model))];
const hasSeveralModels = new Set(results.map((result) => result.model)).size > 1;

const isStillPassing = (result) =>
  result.reply_changed && result.outcome === "PASS" && earlierResult(result).outcome === "PASS";

// A case that a run lacks has no result there, so the result before the gap stands for "not run".
function holdsOutcome(result, kind, view) {
  const column = kind === "not run" ? result.column + 1 : result.column;
  const holds =
    kind === STILL_PASSING
      ? isStillPassing(result)
      : kindOf(result.outcome) === kind || result.row.marks[column]?.includes(kind);
  return holds && (!view.run || run.columns[column] === view.run);
}

const KINDS = [...new Set([...run.marks, STILL_PASSING, ...Object.keys(SIGNS).map(kindOf)])];
const ALWAYS_OFFERED = ["regressed", "fixed", "reply changed", STILL_PASSING];
const isOffered = (kind) => ALWAYS_OFFERED.includes(kind) || results.some((result) => holdsOutcome(result, kind, {}));

const filters = [
  {
    key: "outcome",
    label: "Outcome",
    everything: "All outcomes",
    options: KINDS.filter(isOffered).map((kind) => [kind, capital(kind)]),
    holds: holdsOutcome,
  },
  {
    key: "run",
    label: "Run",
    everything: "All runs",
    options: run.columns.slice(1).map((name, before) => [name, `${run.columns[before]} → ${name}`]),
    isPointless: !isHistory,
    holds: () => true, // it chooses columns, and narrows the outcome to that run
  },
  {
    key: "model",
    label: "Model",
    everything: "All models",
    options: run.series.filter(({ name }) => name).map(({ name }) => [name, name]),
    holds: (result, name) => modelsOf(result.row).includes(name),
  },
  {
    key: "tag",
    label: "Tag",
    everything: "All tags",
    options: [...new Set(results.flatMap((result) => result.tags))].sort().map((tag) => [tag, tag]),
    holds: (result, tag) => result.tags.includes(tag),
  },
];

function chosenColumns(view) {
  const column = run.columns.indexOf(view.run);
  return column > 0 ? [column - 1, column] : everyColumn;
}

// Return the results to compare one with. Words that are new since the run before are marked `ins`, and words that
// the next run dropped are marked `del`, so a run in the middle can have both.
function counterparts(result, shown) {
  const earlier = result.reply_changed && earlierResult(result);
  const later = shown.find((other) => other.reply_changed && earlierResult(other) === result);
  const isEarlierWanted = earlier && (shown.includes(earlier) || !later);
  return [isEarlierWanted && { result: earlier, tag: "ins" }, later && { result: later, tag: "del" }].filter(Boolean);
}

function saidWithMarks(result, shown, limit) {
  const others = counterparts(result, shown).map((other) => ({ words: text(other.result.said), tag: other.tag }));
  return (others.length > 0 || result.row.kind !== "classification") && replyText(text(result.said), others, limit);
}

function runCells(row, columns, limit) {
  const shown = columns.map((column) => row.results[column]).filter(Boolean);
  return columns.map((column) => {
    const result = row.results[column];
    if (!text(result?.said)) return plainCell(row, column, limit);
    return resultCell(result, saidWithMarks(result, shown, limit), limit);
  });
}

// Draw the case's outcome in every run, whichever columns are shown.
function historyStrip(row) {
  function mark(result, column) {
    const words = `${run.columns[column]}: ${result?.verdict ?? "not run"}`;
    const tone = result?.outcome.toLowerCase() ?? "plain";
    return el(`li.${tone}`, { title: words, "aria-label": words }, result ? sign(result.outcome) : "·");
  }
  return el("ol.history", { "aria-label": "History" }, row.results.map(mark));
}

function stepLine(column) {
  const name = run.columns[column];
  const outcomes = { regressed: "FAIL", fixed: "PASS", "needs review": "NEEDS_REVIEW" };
  const viewOf = (mark) => (isHistory ? { outcome: mark, run: name } : { outcome: mark });
  const draw = ([mark, number]) => countButton(number, mark, viewOf(mark), outcomes[mark]);
  const counts = Object.entries(run.counts[column]).map(draw);
  const own = results.filter((result) => result.column === column);
  const errors = own.filter((result) => result.outcome === "ERROR").length;
  counts.push(countButton(own.filter(isStillPassing).length, STILL_PASSING, viewOf(STILL_PASSING)));
  counts.push(countButton(errors, errors === 1 ? "error" : "errors", viewOf("error"), "ERROR"));
  const buttons = counts.some(Boolean) ? counts : el("span.muted", "No verdict and no reply changed.");
  return el("li", el("p.headline", `${run.columns[column - 1]} → ${name}`), el("div.counts", buttons));
}

function changeSection() {
  const latestFirst = everyColumn.slice(1).reverse();
  const title = el("h1", `${run.columns.length} runs compared`);
  const key = [
    el("ins", "Underlined"),
    " words are new since the run before. ",
    el("del", "Crossed-out"),
    " words are gone in the next run.",
  ];
  const note = el("p.note", "Click a count to see its cases. A case can be in several counts. ", key);
  return el(
    "section.verdict.neutral",
    { id: "changes" },
    title,
    pagedList("ul.changes", latestFirst, stepLine, 4),
    note,
  );
}

function runSection() {
  const entries = run.series.flatMap(({ points }) =>
    points.map((point, column) => point && { ...point, name: [run.columns[column], el("small", point.model)] }),
  );
  return section(
    "runs",
    "Runs",
    PASS_RATE_NOTE,
    isHistory && trendCharts(),
    usageChart("Run", entries.filter(Boolean)),
  );
}

const page = {
  overview: () => [changeSection(), warningSection(), runSection(), checkSection("the run before")],
  filters,
  columns: chosenColumns,
  columnNoun: "run",
  weight: (row) => row.meaning,
  cells: runCells,
  rowNotes: (row) => [hasSeveralModels && el("div", chip(modelsOf(row).join(" → "))), isHistory && historyStrip(row)],
  counterparts,
  changeWords: { "needs review": "needs review" }, // here it also stands for a case that did not pass before
};

start();
