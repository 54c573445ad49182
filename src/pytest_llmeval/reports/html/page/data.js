// The results, as reports/html/results.py wrote them. A column is a model in report.html, and a run in compare.html.

const run = JSON.parse(document.getElementById("data").textContent);
const text = (index) => run.texts[index ?? 0];

for (const row of run.rows) {
  row.results.forEach((result, column) => result && Object.assign(result, { row, column }));
}
const results = run.rows.flatMap((row) => row.results).filter(Boolean);
const everyColumn = [...run.columns.keys()];
const scoresOf = (result) => (result.scores ?? []).map((index) => run.scores[index]);

const CHANGE_TONES = { regressed: "fail", fixed: "pass", worse: "error", flaky: "error", "not confirmed": "fail" };
const NOT_PASSED = ["FAIL", "NEEDS_REVIEW"];
// Beside the badge NEEDS REVIEW, these say what the change adds to it.
const CHANGE_WORDS = { "needs review": "passed before", "still needs review": "did not pass before" };
const CUT_OFF = "cut off by the token limit";

const everySample = (result) => [...result.samples, ...(result.confirmations ?? [])];
// The sample that explains the outcome.
const shownSample = (result) => everySample(result)[result.shown ?? 0];
const lastTurn = (result) => shownSample(result)?.turns.at(-1);

// The turn that broke or changed since the baseline. With no baseline, the first that failed, or else the last.
function tellingTurn(result) {
  const turns = shownSample(result)?.turns ?? [];
  const hasFailed = (turn) =>
    NOT_PASSED.includes(result.outcome) && turn.checks.some((check) => check.outcome === result.outcome);
  return turns.at(result.turn ?? turns.findIndex(hasFailed));
}

// False for a case of one turn.
function whichTurn(result) {
  const turns = shownSample(result)?.turns ?? [];
  return turns.length > 1 && `turn ${turns.indexOf(tellingTurn(result)) + 1} of ${turns.length}`;
}

const lastPrompts = (row) => row.results.map((result) => result && text(lastTurn(result)?.prompt));
const promptOf = (row) => row.user?.goal ?? lastPrompts(row).find(Boolean) ?? "";
const tagsOf = (row) => [...new Set(row.results.flatMap((result) => result?.tags ?? []))];
const hasOutcome = (row, outcome) => row.results.some((result) => result?.outcome === outcome);
const hasBothVerdicts = (row) => hasOutcome(row, "PASS") && hasOutcome(row, "FAIL");

const searchable = (words) => words.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");

function haystack(result) {
  const turns = everySample(result).flatMap((sample) => sample.turns);
  const said = turns.flatMap((turn) => [turn.prompt, turn.reply, ...turn.checks.map((check) => check.reason)]);
  const calls = turns.flatMap((turn) => turn.tool_calls ?? []).map((call) => `${call.name} ${text(call.arguments)}`);
  const names = [result.nodeid, result.row.id, result.row.place, result.row.user?.goal, ...result.tags];
  return searchable([...names, ...(result.notes ?? []), ...calls, ...[result.reason, ...said].map(text)].join(" "));
}

function mentions(result, words) {
  return words.every((word) => (result.haystack ??= haystack(result)).includes(word));
}

const changeChip = (change) => chip(CHANGE_WORDS[change] ?? change, CHANGE_TONES[change]);
// Sentences on a person's review, on the evidence of a change, and on when a kept result was measured.
const resultNotes = (result) =>
  [...(result.notes ?? []), ...(result.signs ?? []).map(capital)].map((note) => el("p.note", note));

// The outcome, and all that qualifies it.
function status(result) {
  const passes = result.samples.filter((sample) => sample.outcome === "PASS").length;
  const isJudged = result.outcome === "PASS" || NOT_PASSED.includes(result.outcome);
  return el(
    "div.status",
    badge(result.outcome, result.verdict),
    result.reprompted && chip("after reprompting", "error"),
    isJudged && result.samples.length > 1 && chip(`${passes} of ${result.samples.length}`),
    result.unstable && chip("unstable", "error"),
    result.change && result.change !== "unchanged" && changeChip(result.change),
    result.edited && chip("edited"),
    result.reply_changed && chip("reply changed"),
    result.review_expired && chip("review expired", "error"),
    result.critical && chip("critical"),
    lastTurn(result)?.cut_off && chip("cut off"),
  );
}
