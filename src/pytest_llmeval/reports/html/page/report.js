// report.html: one run, with a column for each model.

// The outcome NEEDS REVIEW has a filter of its own.
const changeKinds = Object.keys(run.changes).filter((change) => !Object.hasOwn(CHANGE_WORDS, change));

// What the outcome filter offers.
const KINDS = new Map([
  ...Object.keys(SIGNS).map((outcome) => [kindOf(outcome), (result) => result.outcome === outcome]),
  ["not tolerated", (result) => NOT_PASSED.includes(result.outcome) && !result.excused],
  ["tolerated", (result) => result.excused],
  ["critical", (result) => result.critical],
  ...changeKinds.map((change) => [change, (result) => result.change === change]),
  ["reply changed", (result) => result.reply_changed],
  ["unstable", (result) => result.unstable],
  ["reprompted", (result) => result.reprompted],
  ["reviewed", (result) => result.reviewed],
  ["review expired", (result) => result.review_expired],
  ["models disagree", (result) => hasBothVerdicts(result.row)],
]);
const kindCounts = new Map([...KINDS].map(([kind, holds]) => [kind, results.filter(holds).length]));

const outcomeFilter = {
  key: "outcome",
  label: "Outcome",
  everything: "All outcomes",
  options: [...KINDS.keys()].filter((kind) => kindCounts.get(kind)).map((kind) => [kind, capital(kind)]),
  holds: (result, kind) => KINDS.get(kind)(result),
};

const modelFilter = {
  key: "model",
  label: "Model",
  everything: "All models",
  options: run.columns.map((name) => [name, name]),
  isPointless: run.columns.length === 1,
  holds: (result, name) => run.columns[result.column] === name,
};

const page = {
  overview,
  filters: [outcomeFilter, modelFilter, ...[run.tags, ...run.breakdowns, run.errors].map(groupFilter)],
  columns: ({ model }) => everyColumn.filter((column) => !model || run.columns[column] === model),
  columnNoun: "model",
  weight: (row, view) => (view.outcome === "reply changed" ? Math.max(...row.results.map((r) => r?.meaning ?? 0)) : 0),
  cells: (row, columns, limit) => columns.map((column) => plainCell(row, column, limit)),
};

start();
