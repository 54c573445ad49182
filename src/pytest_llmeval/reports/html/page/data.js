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
const STILL_PASSING = "changed, and still passing";
const UNSTABLE = "passes only sometimes";

const everySample = (result) => [...result.samples, ...(result.confirmations ?? [])];
// Return the sample that explains the outcome.
const shownSample = (result) => everySample(result)[result.shown ?? 0];
const lastTurn = (result) => shownSample(result)?.turns.at(-1);

// Return the index of the first turn with a wrong tool call, or else the first that did not pass, or else -1.
function failingTurn({ turns, outcome }) {
  if (outcome === "PASS") return -1;
  const wrongCall = turns.findIndex((turn) => turn.tool_calls?.some((call) => call.faults));
  const hasFailed = (turn) => turn.error || turn.checks.some((check) => check.outcome === outcome);
  return wrongCall >= 0 ? wrongCall : turns.findIndex(hasFailed);
}

// Return the turn that broke or changed since the baseline. With no baseline, it is the failing turn, or else the last.
function tellingTurn(result) {
  const sample = shownSample(result);
  return sample?.turns.at(result.turn ?? failingTurn(sample));
}

// Return words such as "turn 2 of 5", or false for a case of one turn.
function whichTurn(result, turn) {
  const turns = shownSample(result)?.turns ?? [];
  return turns.length > 1 && `turn ${turns.indexOf(turn) + 1} of ${turns.length}`;
}

// Return the reason of the check that broke since the baseline, or else the result's own. A note may already say it.
function reasonOf(result) {
  const reason = text(result.why ?? result.reason);
  return !result.notes?.includes(reason) && reason;
}

const lastPrompts = (row) => row.results.map((result) => result && text(lastTurn(result)?.prompt));
const promptOf = (row) => row.user?.goal ?? lastPrompts(row).find(Boolean) ?? "";
const tagsOf = (row) => [...new Set(row.results.flatMap((result) => result?.tags ?? []))];
const hasOutcome = (row, outcome) => row.results.some((result) => result?.outcome === outcome);
const hasBothVerdicts = (row) => hasOutcome(row, "PASS") && hasOutcome(row, "FAIL");

const changeChip = (change) => chip(page.changeWords?.[change] ?? CHANGE_WORDS[change] ?? change, CHANGE_TONES[change]);
// Draw the sentences on a person's review, on the evidence of a change, and on when a kept result was measured.
const resultNotes = (result) =>
  [...(result.notes ?? []), ...(result.signs ?? [])].map((note) => el("p.note", capital(note)));

// Draw the outcome, and all that qualifies it.
function status(result) {
  const passes = result.samples.filter((sample) => sample.outcome === "PASS").length;
  const isJudged = result.outcome === "PASS" || NOT_PASSED.includes(result.outcome);
  return el(
    "div.status",
    badge(result.outcome, result.verdict),
    result.reprompted && chip("after reprompting", "error"),
    isJudged && result.samples.length > 1 && chip(`passed ${passes} of ${result.samples.length}`),
    result.unstable && chip(UNSTABLE, "error"),
    result.change && result.change !== "unchanged" && changeChip(result.change),
    result.edited && chip("edited"),
    result.reply_changed && chip("reply changed"),
    result.review_expired && chip("review expired", "error"),
    result.critical && chip("critical"),
    lastTurn(result)?.cut_off && chip("cut off"),
  );
}
