// All that stands above the grid, the most urgent first.

function countButton(kind, words, outcome) {
  const number = kindCounts.get(kind);
  const content = [outcome && sign(outcome), el("b", count(number)), ` ${words}`];
  const onclick = () => showOnly({ outcome: kind });
  return number > 0 && el(`button.count.${outcome ? kind : "plain"}`, { onclick }, content);
}

function outcomeCounts() {
  const excused = results.filter(isExcused).length;
  const words = {
    PASS: "passed",
    FAIL: excused ? `failed (${count(excused)} tolerated or expected)` : "failed",
    ERROR: kindCounts.get("error") === 1 ? "error" : "errors",
    RECORDED: "recorded",
    SKIPPED: "skipped",
  };
  return Object.keys(words).map((outcome) => countButton(outcome.toLowerCase(), words[outcome], outcome));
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
  const notable = [...Object.keys(run.changes).filter((change) => change !== "unchanged"), "unstable", "reprompted"];
  return el(
    `section.verdict.${tone}`,
    { id: "verdict" },
    el("h1", sign({ pass: "PASS", fail: "FAIL", neutral: "RECORDED" }[tone]), title),
    words && el("p.headline", sentence(words)),
    el(
      "div.counts",
      outcomeCounts(),
      notable.map((kind) => countButton(kind, kind)),
    ),
    run.gates.length > 0 && el("ul.checks.gates", run.gates.map(gateLine)),
  );
}

function warningSection() {
  const draw = (warning) => el("li", el("b", "Warning: "), sentence(warning));
  return run.warnings.length > 0 && el("section", { id: "warnings" }, pagedList("ul.warnings", run.warnings, draw, 10));
}

function regressionSection() {
  const regressed = results.filter((result) => result.change === "regressed");
  regressed.sort((a, b) => Boolean(b.critical) - Boolean(a.critical));
  const rows = [...new Set(regressed.map((result) => result.row))];
  const draw = (result) =>
    el(
      "li.regression",
      el(
        "div",
        el(
          "div.status",
          el("button.link", { onclick: () => openCase(result.row, rows) }, result.row.id),
          chip(result.model),
          result.critical && chip("critical", "fail"),
        ),
        result.row.kind !== "classification" && prose(excerpt(text(lastTurn(result)?.prompt) ?? "", 200)),
        el("p.reason", excerpt(text(result.reason), 300)),
      ),
      result.row.kind === "classification" ? el("p", `Baseline: ${result.was}`) : beforeAndAfter(result),
    );
  const title = `Regressions (${count(regressed.length)})`;
  return regressed.length > 0 && section("regressions", title, null, pagedList("ul.cards", regressed, draw, 3));
}

function errorSection() {
  const draw = ([cause, times]) => el("li.cause", badge("ERROR", plural(times, "result")), el("div", sentence(cause)));
  const note = "Nothing was measured for these, so they count in no pass rate.";
  return run.errors.length > 0 && section("errors", "Errors", note, pagedList("ul.cards", run.errors, draw, 3));
}

function removedSection() {
  const list = pagedList("ul.cards", run.removed, (name) => el("li", name), 3);
  const note = "In the baseline, and no longer in the suite.";
  return run.removed.length > 0 && section("removed", `Removed (${count(run.removed.length)})`, note, list);
}

function overview() {
  return [
    verdictSection(),
    warningSection(),
    regressionSection(),
    errorSection(),
    section(
      "models",
      "Models",
      "The share of judged cases that passed. The line across a bar is its 95% interval.",
      modelChart(),
    ),
    run.tags.length > 0 &&
      section(
        "tags",
        "Tags",
        "Pass rate, the weakest first.",
        tagChart((tag) => showOnly({ tag })),
      ),
    run.scores.length > 0 &&
      section(
        "scores",
        "Classification",
        "Accuracy, with its 95% interval.",
        pagedList("ul.cards", run.scores, scoreCard, 12),
      ),
    removedSection(),
  ];
}
