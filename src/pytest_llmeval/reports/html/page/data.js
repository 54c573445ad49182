// The run, as reports/html/data.py and cases.py wrote it.

const run = JSON.parse(document.getElementById("data").textContent);
const text = (index) => run.texts[index ?? 0];

for (const row of run.rows) {
  row.results.forEach((result, column) => result && Object.assign(result, { row, model: run.models[column].name }));
}
const results = run.rows.flatMap((row) => row.results).filter(Boolean);
const scoresOf = (result) => run.scores.filter((scores) => scores.nodeid === result.nodeid);
const isExcused = (result) => result.verdict !== result.outcome;

const CUT_OFF = "cut off by the token limit";

// The sample that explains the outcome, as in Record.shown_sample.
const shownSample = (result) => result.samples.find((s) => s.outcome === result.outcome) ?? result.samples[0];
const lastTurn = (result) => shownSample(result)?.turns.at(-1);
const replyOf = (result) => text(lastTurn(result)?.reply);
const promptOf = (row) => row.results.map((result) => result && text(lastTurn(result)?.prompt)).find(Boolean) ?? "";
const tagsOf = (row) => [...new Set(row.results.flatMap((result) => result?.tags ?? []))];

function modelsDisagree(row) {
  const has = (outcome) => row.results.some((result) => result?.outcome === outcome);
  return has("PASS") && has("FAIL");
}

// What the outcome filter offers.
const KINDS = new Map([
  ...Object.keys(SIGNS).map((outcome) => [outcome.toLowerCase(), (result) => result.outcome === outcome]),
  ...Object.keys(run.changes).map((change) => [change, (result) => result.change === change]),
  ["unstable", (result) => result.unstable],
  ["reprompted", (result) => result.reprompted],
  ["models disagree", (result) => modelsDisagree(result.row)],
]);
const kindCounts = new Map([...KINDS].map(([kind, holds]) => [kind, results.filter(holds).length]));

const searchable = (words) => words.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");

function haystack(result) {
  const turns = result.samples.flatMap((sample) => sample.turns);
  const said = turns.map((turn) => [text(turn.prompt), text(turn.reply), turn.checks.map((check) => check[2])]);
  return searchable([result.row.id, result.row.place, result.tags, text(result.reason), said].flat(3).join(" "));
}

function mentions(result, words) {
  return words.every((word) => (result.haystack ??= haystack(result)).includes(word));
}

// The outcome, and all that qualifies it.
function status(result) {
  const passes = result.samples.filter((sample) => sample.outcome === "PASS").length;
  const isJudged = result.outcome === "PASS" || result.outcome === "FAIL";
  const tone = { regressed: "fail", fixed: "pass" }[result.change];
  return el(
    "div.status",
    badge(result.outcome, result.verdict),
    result.reprompted && chip("after reprompting", "error"),
    isJudged && result.samples.length > 1 && chip(`${passes} of ${result.samples.length}`),
    result.unstable && chip("unstable", "error"),
    result.change && result.change !== "unchanged" && chip(result.change, tone),
    result.critical && chip("critical"),
    lastTurn(result)?.cut_off && chip("cut off"),
  );
}
