// The sections of report.html between the verdict and the grid, the most urgent first.

const CARDS_AT_FIRST = 3;
const MOST_FAILED_CARDS_ON_PAPER = 20;
const LONGEST_REPLY_ON_A_CARD = 600;

function otherFailureSection() {
  const draw = ({ nodeid, reason }) => el("li.cause", badge("FAIL"), el("div", el("b", nodeid), prose(reason)));
  const note = "These are tests that asked no model, or files that pytest could not read.";
  const list = pagedList("ul.cards", run.other_failures, draw, 5);
  return run.other_failures.length > 0 && section("other-failures", "Failures outside the cases", note, list);
}

// Draw the right side of a card: the reply, beside whatever it should be compared with.
function cardReplies(result) {
  const turn = tellingTurn(result);
  const reference = turn?.checks.find((check) => check.reference && check.outcome !== "PASS")?.reference;
  const reviewed = reviewedAndNow(result);
  if (result.outcome === "NEEDS_REVIEW" && reviewed.length) return reviewed;
  if (reference && result.standing !== "NEWLY_FAILING")
    return besideTurn("Compared with", text(reference), result, turn);
  if (result.differences) return differences(result);
  if (result.row.kind === "classification") return scoresOf(result).map(accuracyBar);
  const reply = text(turn?.reply);
  return [
    turn && turnCaption(result, turn),
    turn?.tool_calls && labelled("Tool calls", code(turn.tool_calls.map(callInShort).join("\n"))),
    (reply || (reply === "" && !turn.tool_calls)) && labelled("Reply", replyText(reply, [], LONGEST_REPLY_ON_A_CARD)),
  ];
}

const callInShort = (call, index) => `${index + 1}. ${call.faults ? callText(call) : `${call.name}(…)`}`;

function resultCard(result, onOpen) {
  const turn = result.row.kind !== "classification" && tellingTurn(result);
  const prompt = turn && !whichTurn(result, turn) && text(turn.prompt);
  const reason = (result.outcome !== "PASS" || result.why) && reasonOf(result);
  return el(
    `li.result.${result.standing === "NEWLY_FAILING" ? "fail" : result.outcome.toLowerCase()}`,
    el(
      "div",
      el(
        "div.status",
        el("button.link", { onclick: onOpen }, result.row.id),
        chip(result.model),
        result.critical && chip("critical", "fail"),
        result.excused && chip("allowed to fail"),
      ),
      prompt && prose(excerpt(prompt, 200)),
      reason && el("p.reason", excerpt(reason, 600)),
      resultNotes(result),
    ),
    el("div.replies", cardReplies(result)),
  );
}

function cardList(shown) {
  const cards = el("ul.cards");
  const pages = paged(cards, shown, (result) => resultCard(result, () => openCase(result.row, list)), CARDS_AT_FIRST);
  const rows = [...new Set(shown.map((result) => result.row))];
  const reveal = (index) => pages.reveal(shown.findIndex((result) => result.row === rows[index]));
  const list = { rows, columns: everyColumn, reveal };
  return [cards, pages.button];
}

// The grid prints each failure too, so paper needs only the first cards.
function cardListWithFewOnPaper(shown) {
  const left = shown.length - MOST_FAILED_CARDS_ON_PAPER;
  const note = () => left > 0 && el("p.muted", `${count(left)} more are listed under Cases.`);
  return printedAs(() => [cardList(shown.slice(0, MOST_FAILED_CARDS_ON_PAPER)), note()], cardList(shown));
}

// Known failures are no news, so their cards are folded.
const foldedCardList = (shown) => folded("Show them", () => cardListWithFewOnPaper(shown));

function cardSection(id, title, note, shown, draw = cardList) {
  return shown.length > 0 && section(id, `${title} (${count(shown.length)})`, note, draw(shown));
}

// Those that fail the run come first, and among them the critical ones.
const byUrgency = (a, b) => Boolean(a.excused) - Boolean(b.excused) || Boolean(b.critical) - Boolean(a.critical);

function standingSection(standing, note, draw) {
  const { kind, name } = STANDINGS[standing];
  const shown = results.filter((result) => result.standing === standing).sort(byUrgency);
  return cardSection(kind.replace(" ", "-"), name, note, shown, draw);
}

function changedSection() {
  const hasOwnSection = (result) => ["NEWLY_FAILING", "FLAKY"].includes(result.standing);
  const changed = results.filter((result) => result.reply_changed && !hasOwnSection(result));
  changed.sort((a, b) => b.meaning - a.meaning);
  const note = "These replies differ from the baseline. Those whose meaning most likely changed come first.";
  return cardSection("changed", "Changed replies", note, changed);
}

function errorSection() {
  const { key, groups } = run.errors;
  const draw = ({ name, results: lost }) =>
    el("li.cause", viewLink({ [key]: name }, badge("ERROR", plural(lost.length, "result"))), el("div", sentence(name)));
  const note = "These cases could not be tested. They are not part of any pass rate.";
  return groups.length > 0 && section("errors", "Errors", note, pagedList("ul.cards", groups, draw, 3));
}

function modelSection() {
  return section("models", "Models", PASS_RATE_NOTE, usageChart("Model", [...run.models, ...run.helpers], modelView));
}

function rankingSection() {
  const lines = pagedList("div.lines", run.ranking, (line) => el("p", line), 6);
  return run.ranking.length > 0 && section("ranking", "Ranking", null, lines);
}

function groupSection(id, title, grouping) {
  return grouping.groups.length > 0 && section(id, title, "The lowest pass rate comes first.", groupChart(grouping));
}

function scoreSection() {
  const cards = pagedList("ul.cards", run.scores, scoreCard, 12);
  return (
    run.scores.length > 0 &&
    section("scores", "Classification", "The share of examples that got the right label.", cards)
  );
}

function removedSection() {
  const list = pagedList("ul.cards", run.removed, (name) => el("li", name), 3);
  const note = "These cases are in the baseline, but no longer in the suite.";
  return run.removed.length > 0 && section("removed", `Removed (${count(run.removed.length)})`, note, list);
}

function overview() {
  return [
    verdictSection(),
    otherFailureSection(),
    standingSection("NEWLY_FAILING"),
    standingSection("FAILED", null, cardListWithFewOnPaper),
    errorSection(),
    warningSection(),
    standingSection("NEEDS_REVIEW", "No check could decide whether these replies are right."),
    standingSection("FLAKY", "Each of these failed, but no more often than chance can explain."),
    standingSection("KNOWN_FAILURE", "These were expected to fail, or already failed before.", foldedCardList),
    changedSection(),
    modelSection(),
    rankingSection(),
    run.breakdowns.map((column, index) => groupSection(`column-${index + 1}`, `By ${column.label}`, column)),
    groupSection("tags", "Tags", run.tags),
    checkSection("the baseline"),
    scoreSection(),
    removedSection(),
    statisticsOnPaper(),
  ];
}
