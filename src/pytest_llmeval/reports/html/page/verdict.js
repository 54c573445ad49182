// The first screen of report.html: the verdict, one set of counts that add up, the gates, and what to do next.

function standingCounts() {
  const draw = ({ standing, number, words }) => {
    const { kind, outcome } = STANDINGS[standing];
    return countButton(number, words, { outcome: kind }, outcome);
  };
  return run.counts.length > 0 && el("div.counts", el("span.total", `${run.total}:`), run.counts.map(draw));
}

function gateLine({ name, passed, partial, lines: [main = "", ...rest] }) {
  const title = [el("b", `Gate ${name}`), partial && " (not all cases ran)", ": "];
  const more = rest.length > 0 && pagedList("div.lines", rest, (line) => el("p", sentence(line)), 6);
  return el("li", badge(passed ? "PASS" : "FAIL"), el("div", title, sentence(main), more));
}

// The warnings themselves may lie below a screenful of failures.
function warningLink() {
  const onclick = () => document.getElementById("warnings").scrollIntoView();
  const words = `Read ${plural(run.warnings.length, "warning")} about this run`;
  return run.warnings.length > 0 && el("p.error", el("button.link.warning", { onclick }, sign("ERROR"), words));
}

function nextSteps() {
  const steps = run.next_steps.map((step) => el("li", sentence(step)));
  return steps.length > 0 && el("div.next", el("h2", "What to do next"), el("ul", steps));
}

const STATISTICS = "Statistics and notes";
const statisticsList = () =>
  el(
    "ul.statistics",
    run.statistics.map((line) => el("li", sentence(line))),
  );

// On paper the statistics come last, so that the first page has room for the failures.
const statisticsOnScreen = () => run.statistics.length > 0 && printedAs(() => null, folded(STATISTICS, statisticsList));
const statisticsOnPaper = () =>
  run.statistics.length > 0 && printedAs(() => section("statistics", STATISTICS, null, statisticsList()));

function verdictSection() {
  const { title, tone, sentence: words } = run.verdict;
  return el(
    `section.verdict.${tone}`,
    { id: "verdict" },
    el("h1", sign({ pass: "PASS", fail: "FAIL", neutral: "RECORDED" }[tone]), title),
    words && el("p.headline", sentence(capital(words))),
    standingCounts(),
    run.gates.length > 0 && el("ul.checks.gates", run.gates.map(gateLine)),
    warningLink(),
    nextSteps(),
    statisticsOnScreen(),
  );
}
