// report.html: one run, with a column for each model.

// For each group that the first screen counts: its value in the outcome filter, its name, and the outcome whose sign it has.
const STANDINGS = {
  PASSED: { kind: "pass", name: "Passed", outcome: "PASS" },
  FAILED: { kind: "failed", name: "Failed", outcome: "FAIL" },
  NEWLY_FAILING: { kind: "newly failing", name: "Newly failing", outcome: "FAIL" },
  KNOWN_FAILURE: { kind: "known failure", name: "Known failures" },
  FLAKY: { kind: "flaky", name: "Failed by chance" },
  NEEDS_REVIEW: { kind: "needs review", name: "Needs review", outcome: "NEEDS_REVIEW" },
  ERROR: { kind: "error", name: "Errors", outcome: "ERROR" },
  RECORDED: { kind: "recorded", name: "Not checked", outcome: "RECORDED" },
  SKIPPED: { kind: "skipped", name: "Skipped", outcome: "SKIPPED" },
};

const hasChange = (change) => (result) => result.change === change;
const isStillPassing = (result) => result.standing === "PASSED" && result.was?.startsWith("PASS");

// What the outcome filter offers, as [value, name, test].
const KINDS = [
  ...Object.entries(STANDINGS).map(([key, { kind, name }]) => [kind, name, (result) => result.standing === key]),
  ["fail", "Every FAIL", (result) => result.outcome === "FAIL"],
  ["not tolerated", "Fails the run", (result) => NOT_PASSED.includes(result.outcome) && !result.excused],
  ["critical", "Critical", (result) => result.critical],
  ["reply changed", "Reply changed", (result) => result.reply_changed],
  [STILL_PASSING, capital(STILL_PASSING), (result) => result.reply_changed && isStillPassing(result)],
  ["fixed", "Fixed", hasChange("fixed")],
  ["worse", "Fails more often", hasChange("worse")],
  ["new", "New case", hasChange("new")],
  ["edited", "Edited case", hasChange("edited")],
  ["other judge", "Had another judge", hasChange("other judge")],
  ["unstable", capital(UNSTABLE), (result) => result.unstable],
  ["reprompted", "Passed after reprompting", (result) => result.reprompted],
  ["reviewed", "Reviewed", (result) => result.reviewed],
  ["review expired", "Review expired", (result) => result.review_expired],
  ["models disagree", "Models disagree", (result) => hasBothVerdicts(result.row)],
];
const kindTests = new Map(KINDS.map(([kind, , test]) => [kind, test]));

const outcomeFilter = {
  key: "outcome",
  label: "Outcome",
  everything: "All outcomes",
  options: KINDS.filter(([, , test]) => results.some(test)).map(([kind, name]) => [kind, name]),
  holds: (result, kind) => kindTests.get(kind)(result),
};

const modelFilter = {
  key: "model",
  label: "Model",
  everything: "All models",
  options: run.columns.map((name) => [name, name]),
  isPointless: run.columns.length === 1,
  holds: (result, name) => run.columns[result.column] === name,
};

const isByMeaning = (view) => ["reply changed", STILL_PASSING].includes(view.outcome);

const page = {
  overview,
  filters: [outcomeFilter, modelFilter, ...[run.tags, ...run.breakdowns, run.errors].map(groupFilter)],
  columns: ({ model }) => everyColumn.filter((column) => !model || run.columns[column] === model),
  columnNoun: "model",
  weight: (row, view) => (isByMeaning(view) ? Math.max(...row.results.map((result) => result?.meaning ?? 0)) : 0),
  cells: (row, columns, limit) => columns.map((column) => plainCell(row, column, limit)),
  changeWords: {
    regressed: "newly failing",
    "not confirmed": "newly failing, not confirmed",
    "still failing": "known failure",
    flaky: "failed by chance",
    worse: "fails more often",
  },
};

start();
