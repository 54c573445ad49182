// Bars inside tables: each has its figure beside it in words, so the table is the chart's text form too.

const PASS_RATE_NOTE =
  "The share of cases that passed, not counting errors. The thin line shows how uncertain that share is.";

function track(share, interval) {
  const whisker = interval && el("span.whisker", { style: { "--low": interval.low, "--high": interval.high } });
  const title = interval?.span && `95% interval: ${interval.span}`;
  return el("span.track", { "aria-hidden": "true", title }, el("span.fill", { style: { "--share": share } }), whisker);
}

function intervalBar(bar, ...notes) {
  return el("div.meter", el("b", bar.text), track(bar.value, bar), el("small", notes));
}

// With `view`, the filters that show the results behind the rate, its counts lead to them.
function rateBar({ bar, passes, judged, undecided, errors, reprompted }, view) {
  const linked = (filters, words) => (view ? viewLink({ ...view, ...filters }, words) : words);
  const unmeasured = errors > 0 && el("span.unmeasured", linked({ outcome: "error" }, plural(errors, "error")));
  if (!bar) return el("small", unmeasured || "nothing judged");
  const later = reprompted > 0 && `${count(reprompted)} after reprompting`;
  return intervalBar(
    bar,
    linked({}, `${count(passes)} of ${count(judged)}`),
    later && ` · ${later}`,
    undecided > 0 && [" · ", linked({ outcome: "needs review" }, `${count(undecided)} to review`)],
    unmeasured && [" · ", unmeasured],
  );
}

// The filters that show one model. In a run of one, that is no filter at all.
const modelView = (name) => (run.columns.length > 1 ? { model: name } : {});

// Pass rate, latency and cost, with a row for each entry. `viewOf` gives the filters that show an entry's results.
function usageChart(heading, entries, viewOf = () => null) {
  function amount(usage, figure, note) {
    const largest = Math.max(...entries.map((entry) => entry.usage[figure].value ?? 0));
    const { value, text: words } = usage[figure];
    return el("div.meter.amount", el("b", words), value ? track(value / largest) : el("span"), el("small", note));
  }
  const rows = entries.map(({ name, rate, usage }) => {
    const calls = dotted(plural(usage.calls, "call"), usage.reused && `${count(usage.reused)} from the cache`);
    const tokens = usage.calls > 0 && (usage.tokens === "unknown" ? "tokens unknown" : `${usage.tokens} tokens`);
    return el(
      "tr",
      rowHeader(name),
      el("td.wide", { "data-label": rate && "Pass rate" }, rate && rateBar(rate, viewOf(name))),
      el("td", { "data-label": "Mean latency" }, amount(usage, "latency", calls)),
      el("td", { "data-label": "Cost" }, amount(usage, "cost", tokens)),
    );
  });
  const table = el("table.chart.stacks", headerRow(heading, "Pass rate", "Mean latency", "Cost"), el("tbody", rows));
  return scroller(heading + "s", table);
}

// A table with the grid's columns. More than three do not fit on paper side by side.
function columnTable(heading, items, cellsOf) {
  const body = el("tbody");
  function draw(item) {
    const [name, ...cells] = cellsOf(item);
    const labelledCell = (cell, column) => el("td", { "data-label": run.columns[column] }, cell);
    return el("tr", rowHeader(name), cells.map(labelledCell));
  }
  const table = el("table.chart.stacks", headerRow(heading, ...run.columns), body);
  table.classList.toggle("many", run.columns.length > 3);
  return [scroller(`By ${heading}`, table), paged(body, items, draw, 8).button];
}

// The pass rate of each tag, or of each value in one of a sheet's columns.
function groupChart({ key, label, groups }) {
  return columnTable(label, groups, ({ name, rates }) => [
    el("button.link", { onclick: () => showOnly({ [key]: name }) }, name),
    ...rates.map((rate, column) => rateBar(rate, { [key]: name, ...modelView(run.columns[column]) })),
  ]);
}

// A user's own check may score on any scale, and only one from 0 to 1 has a bar.
function meanScore(mean) {
  if (!mean) return el("small", "no score");
  const bar = mean.low >= 0 && mean.high <= 1 ? track(mean.value, mean) : el("span");
  const change = mean.change && el("small.change", `Change: ${mean.change}`);
  return el(
    "div.meter",
    el("b", mean.text),
    bar,
    el("small", dotted(mean.cases, mean.span && `95% interval ${mean.span}`)),
    change,
  );
}

function checkSection(since) {
  const note = `The mean score of each check. A change is measured from ${since}.`;
  const table = columnTable("Check", run.checks, ({ name, means }) => [name, ...means.map(meanScore)]);
  return run.checks.length > 0 && section("checks", "Scores", note, table);
}
