// Pass rate, cost and latency from run to run, as lines. The table under them has the same figures in words.

const PLOT = { width: 400, height: 130, margin: 8 };
const LINE_COLOURS = 6; // as many as overview.css has
const TRENDS = [
  { title: "Pass rate", figure: (point) => point.rate.bar, top: { value: 1, text: "100%" } },
  { title: "Cost", figure: (point) => point.usage.cost },
  { title: "Mean latency", figure: (point) => point.usage.latency },
];

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

const lineClass = (index) => `line-${index % LINE_COLOURS}`;

// `figures` has one for each run. Where one is unknown, the line has a gap.
function trendLine(figures, top, index) {
  const { width, height, margin } = PLOT;
  const x = (column) => margin + (column * (width - 2 * margin)) / (figures.length - 1);
  const y = (column) => height - margin - (figures[column].value / (top || 1)) * (height - 2 * margin);
  const known = everyColumn.filter((column) => figures[column]?.value != null);
  const moves = known.map((column) => `${known.includes(column - 1) ? "L" : "M"}${x(column)} ${y(column)}`);
  const tip = (column) => svg("title", {}, printable(`${run.columns[column]}: ${figures[column].text}`));
  const dots = known.map((column) => svg("circle", { cx: x(column), cy: y(column), r: 3.5 }, tip(column)));
  return svg("g", { class: lineClass(index) }, svg("path", { d: moves.join("") }), dots);
}

function trendChart({ title, figure, top }) {
  const lines = run.series.map(({ points }) => points.map((point) => point && figure(point)));
  const known = lines.flat().filter((entry) => entry?.value != null);
  if (!known.length) return el("figure", el("b", title), el("p.muted", "Not known in any run."));
  const highest = top ?? known.reduce((a, b) => (b.value > a.value ? b : a));
  const drawn = lines.map((figures, index) => trendLine(figures, highest.value, index));
  const plot = svg("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": title }, drawn);
  const ends = el("div.ends", el("small", run.columns[0]), el("small", run.columns.at(-1)));
  return el("figure", el("div.ends", el("b", title), el("small", `0 to ${highest.text}`)), plot, ends);
}

function trendCharts() {
  const key = run.series.map(({ name }, index) => el(`span.${lineClass(index)}`, name));
  return [run.series.length > 1 && el("div.key", key), el("div.trends", TRENDS.map(trendChart))];
}
