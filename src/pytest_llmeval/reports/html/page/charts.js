// Bars inside tables: each has its figure beside it in words, so the table is the chart's text form too.

function track(share, interval) {
  const whisker = interval && el("span.whisker", { style: { "--low": interval.low, "--high": interval.high } });
  return el("span.track", { "aria-hidden": "true" }, el("span.fill", { style: { "--share": share } }), whisker);
}

function intervalBar(bar, ...notes) {
  return el("div.meter", el("b", bar.text), track(bar.value, bar), el("small", notes));
}

function rateBar({ bar, passes, judged, errors }, reprompted = 0) {
  const unmeasured = errors > 0 && el("span.unmeasured", plural(errors, "error"));
  if (!bar) return el("small", unmeasured || "nothing judged");
  const later = reprompted > 0 && `${count(reprompted)} after reprompting`;
  return intervalBar(
    bar,
    dotted(`${count(passes)} of ${count(judged)}`, bar.span, later),
    unmeasured && " · ",
    unmeasured,
  );
}

function modelChart() {
  const judging = run.judging.calls ? [{ name: "(judging)", usage: run.judging }] : [];
  const entries = [...run.models, ...judging];
  function amount(usage, figure, note) {
    const largest = Math.max(...entries.map((entry) => entry.usage[figure].value ?? 0));
    const { value, text: words } = usage[figure];
    return el("div.meter.amount", el("b", words), value ? track(value / largest) : el("span"), el("small", note));
  }
  const rows = entries.map(({ name, rate, reprompted, usage }) => {
    const calls = dotted(plural(usage.calls, "call"), usage.reused && `${count(usage.reused)} from the cache`);
    const tokens = usage.calls > 0 && (usage.tokens === "unknown" ? "tokens unknown" : `${usage.tokens} tokens`);
    return el(
      "tr",
      el("th", { scope: "row" }, name),
      el("td.wide", { "data-label": rate && "Pass rate" }, rate && rateBar(rate, reprompted)),
      el("td", { "data-label": "Mean latency" }, amount(usage, "latency", calls)),
      el("td", { "data-label": "Cost" }, amount(usage, "cost", tokens)),
    );
  });
  const table = el("table.chart.stacks", headerRow("Model", "Pass rate", "Mean latency", "Cost"), el("tbody", rows));
  return scroller("Models", table);
}

function tagChart(onPick) {
  const body = el("tbody");
  const draw = ({ name, rates }) =>
    el(
      "tr",
      el("th", { scope: "row" }, el("button.link", { onclick: () => onPick(name) }, name)),
      rates.map((rate, column) => el("td", { "data-label": run.models[column].name }, rateBar(rate))),
    );
  const table = el("table.chart.stacks", headerRow("Tag", ...run.models.map((model) => model.name)), body);
  return [scroller("Tags", table), paged(body, run.tags, draw, 8)];
}
