// The results, as reports/html/results.py wrote them. A column is a model in report.html, and a run in compare.html.

const run = JSON.parse(document.getElementById("data").textContent);
const text = (index) => run.texts[index ?? 0];

for (const row of run.rows) {
  row.results.forEach((result, column) => result && Object.assign(result, { row, column }));
}
const results = run.rows.flatMap((row) => row.results).filter(Boolean);
const everyColumn = [...run.columns.keys()];
const scoresOf = (result) => (result.scores ?? []).map((index) => run.scores[index]);

const CUT_OFF = "cut off by the token limit";

// The sample that explains the outcome, as in Record.shown_sample.
const shownSample = (result) => result.samples.find((s) => s.outcome === result.outcome) ?? result.samples[0];
const lastTurn = (result) => shownSample(result)?.turns.at(-1);
const replyOf = (result) => text(lastTurn(result)?.reply);
const promptOf = (row) => row.results.map((result) => result && text(lastTurn(result)?.prompt)).find(Boolean) ?? "";
const tagsOf = (row) => [...new Set(row.results.flatMap((result) => result?.tags ?? []))];
const hasOutcome = (row, outcome) => row.results.some((result) => result?.outcome === outcome);
const hasBothVerdicts = (row) => hasOutcome(row, "PASS") && hasOutcome(row, "FAIL");

const searchable = (words) => words.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");

function haystack(result) {
  const turns = result.samples.flatMap((sample) => sample.turns);
  const said = turns.flatMap((turn) => [turn.prompt, turn.reply, ...turn.checks.map((check) => check.reason)]);
  const names = [result.nodeid, result.row.id, result.row.place, ...result.tags];
  return searchable([...names, text(result.reason), ...said.map(text)].join(" "));
}

function mentions(result, words) {
  return words.every((word) => (result.haystack ??= haystack(result)).includes(word));
}

const changeChip = (change) => chip(change, { regressed: "fail", fixed: "pass" }[change]);

// The outcome, and all that qualifies it.
function status(result) {
  const passes = result.samples.filter((sample) => sample.outcome === "PASS").length;
  const isJudged = result.outcome === "PASS" || result.outcome === "FAIL";
  return el(
    "div.status",
    badge(result.outcome, result.verdict),
    result.reprompted && chip("after reprompting", "error"),
    isJudged && result.samples.length > 1 && chip(`${passes} of ${result.samples.length}`),
    result.unstable && chip("unstable", "error"),
    result.change && result.change !== "unchanged" && changeChip(result.change),
    result.reply_changed && chip("reply changed"),
    result.critical && chip("critical"),
    lastTurn(result)?.cut_off && chip("cut off"),
  );
}
