// All that stands above the grid of report.html, the most urgent first.

const kindButton = (kind, words, outcome) => countButton(kindCounts.get(kind), words, { outcome: kind }, outcome);

function outcomeCounts() {
  const excused = results.filter((result) => result.excused && result.outcome === "FAIL").length;
  return [
    kindButton("pass", "passed", "PASS"),
    kindButton("fail", excused ? `failed (${count(excused)} tolerated or expected)` : "failed", "FAIL"),
    excused > 0 && kindButton("not tolerated", "not tolerated", "FAIL"),
    kindButton("needs review", kindCounts.get("needs review") === 1 ? "needs review" : "need review", "NEEDS_REVIEW"),
    kindButton("error", kindCounts.get("error") === 1 ? "error" : "errors", "ERROR"),
    kindButton("recorded", "recorded", "RECORDED"),
    kindButton("skipped", "skipped", "SKIPPED"),
  ];
}

// The warnings themselves may lie below a screenful of regressions.
function warningCount() {
  const onclick = () => document.getElementById("warnings").scrollIntoView();
  const words = plural(run.warnings.length, "warning");
  return run.warnings.length > 0 && el("button.count.error", { onclick }, sign("ERROR"), words);
}

function gateLine({ name, passed, partial, lines: [main = "", ...rest] }) {
  const more = () => pagedList("div.lines", rest, (line) => el("p", sentence(line)), 6);
  return el(
    "li",
    badge(passed ? "PASS" : "FAIL"),
    el(
      "div",
      el("b", `Gate ${name}:`),
      partial && [" ", chip("partial", "error")],
      " ",
      sentence(main),
      rest.length > 0 && more(),
    ),
  );
}

function verdictSection() {
  const { title, tone, sentence: words } = run.banner;
  const changes = changeKinds.filter((change) => change !== "unchanged");
  const notable = [...changes, "reply changed", "unstable", "reprompted", "reviewed", "review expired"];
  return el(
    `section.verdict.${tone}`,
    { id: "verdict" },
    el("h1", sign({ pass: "PASS", fail: "FAIL", neutral: "RECORDED" }[tone]), title),
    words && el("p.headline", sentence(words)),
    el(
      "div.counts",
      outcomeCounts(),
      notable.map((kind) => kindButton(kind, kind)),
      warningCount(),
    ),
    run.gates.length > 0 && el("ul.checks.gates", run.gates.map(gateLine)),
  );
}

function otherFailureSection() {
  const draw = ({ nodeid, reason }) => el("li.cause", badge("FAIL"), el("div", el("b", nodeid), prose(reason)));
  const note = "Tests that asked no model, and files that could not be collected.";
  const list = pagedList("ul.cards", run.other_failures, draw, 5);
  return run.other_failures.length > 0 && section("other-failures", "Other failures", note, list);
}

// `replies` draws the card's right side.
function resultCard(result, replies, onOpen) {
  const isClassification = result.row.kind === "classification";
  const reason = result.outcome !== "PASS" && !result.notes?.includes(text(result.reason)) && text(result.reason);
  return el(
    `li.result.${result.outcome.toLowerCase()}${isRegression(result) ? ".regression" : ""}`,
    el(
      "div",
      el(
        "div.status",
        el("button.link", { onclick: onOpen }, result.row.id),
        chip(result.model),
        result.critical && chip("critical", "fail"),
      ),
      !isClassification && prose(excerpt(text(tellingTurn(result)?.prompt) ?? "", 200)),
      reason && el("p.reason", excerpt(reason, 300)),
      resultNotes(result),
    ),
    isClassification ? el("p", `Baseline: ${result.was}`) : el("div", replies(result)),
  );
}

function cardSection(id, title, note, shown, replies) {
  const cards = el("ul.cards");
  const pages = paged(cards, shown, (result) => resultCard(result, replies, () => openCase(result.row, list)), 3);
  const rows = [...new Set(shown.map((result) => result.row))];
  const reveal = (index) => pages.reveal(shown.findIndex((result) => result.row === rows[index]));
  const list = { rows, columns: everyColumn, reveal };
  return shown.length > 0 && section(id, `${title} (${count(shown.length)})`, note, cards, pages.button);
}

const isRegression = (result) => result.change === "regressed" || result.change === "not confirmed";
const criticalFirst = (a, b) => Boolean(b.critical) - Boolean(a.critical);

function regressionSection() {
  const regressed = results.filter(isRegression).sort(criticalFirst);
  return cardSection("regressions", "Regressions", null, regressed, beforeAndAfter);
}

// The reply, beside whatever a person should compare it with.
function replyToDecide(result) {
  const turn = tellingTurn(result);
  const reference = turn?.checks.find((check) => check.reference && check.outcome === "NEEDS_REVIEW")?.reference;
  const reviewed = reviewedAndNow(result);
  if (reviewed.length) return reviewed;
  if (reference) return besideReply("Compared with", text(reference), result, turn);
  if (result.reply_changed) return beforeAndAfter(result);
  return el("div.diff", labelled("Reply", prose(text(turn?.reply) ?? "")));
}

function reviewSection() {
  const waiting = results.filter((result) => result.outcome === "NEEDS_REVIEW");
  waiting.sort((a, b) => Boolean(a.excused) - Boolean(b.excused) || criticalFirst(a, b));
  return cardSection("needs-review", "Needs review", sentence(run.how_to_decide), waiting, replyToDecide);
}

function changedSection() {
  const changed = results.filter((result) => result.reply_changed && !isRegression(result));
  changed.sort((a, b) => b.meaning - a.meaning);
  const note = "They differ from the baseline. The likeliest change of meaning comes first.";
  return cardSection("changed", "Changed replies", note, changed, beforeAndAfter);
}

function errorSection() {
  const { key, groups } = run.errors;
  const draw = ({ name, results: lost }) =>
    el("li.cause", viewLink({ [key]: name }, badge("ERROR", plural(lost.length, "result"))), el("div", sentence(name)));
  const note = "Nothing was measured for these, so they count in no pass rate.";
  return groups.length > 0 && section("errors", "Errors", note, pagedList("ul.cards", groups, draw, 3));
}

function modelSection() {
  const note = "The share of judged cases that passed. The line across a bar is its 95% interval.";
  return section("models", "Models", note, usageChart("Model", [...run.models, ...run.helpers], modelView));
}

function rankingSection() {
  const note = "A lead in the pass rate is given in points, with its 95% interval.";
  const lines = pagedList("div.lines", run.ranking, (line) => el("p", line), 6);
  return run.ranking.length > 0 && section("ranking", "Ranking", note, lines);
}

function repeatSection() {
  const note = "pass^k is the chance that k tries of a case all pass.";
  const meter = (chance) => (chance ? el("div.meter", el("b", chance.text), track(chance.value)) : el("small", "–"));
  const table = columnTable("Tries", run.pass_all, ({ name, chances }) => [name, ...chances.map(meter)]);
  return run.pass_all.length > 0 && section("repeats", "Repeats", note, table);
}

function groupSection(id, title, grouping) {
  return grouping.groups.length > 0 && section(id, title, "Pass rate, the weakest first.", groupChart(grouping));
}

function scoreSection() {
  const cards = pagedList("ul.cards", run.scores, scoreCard, 12);
  return run.scores.length > 0 && section("scores", "Classification", "Accuracy, with its 95% interval.", cards);
}

function removedSection() {
  const list = pagedList("ul.cards", run.removed, (name) => el("li", name), 3);
  const note = "In the baseline, and no longer in the suite.";
  return run.removed.length > 0 && section("removed", `Removed (${count(run.removed.length)})`, note, list);
}

function overview() {
  return [
    verdictSection(),
    otherFailureSection(),
    regressionSection(),
    warningSection(),
    errorSection(),
    reviewSection(),
    changedSection(),
    modelSection(),
    rankingSection(),
    run.breakdowns.map((column, index) => groupSection(`column-${index + 1}`, `By ${column.label}`, column)),
    groupSection("tags", "Tags", run.tags),
    checkSection("the baseline"),
    repeatSection(),
    scoreSection(),
    removedSection(),
  ];
}
