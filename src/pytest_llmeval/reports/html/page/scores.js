// Classification: accuracy, the confusion matrix, each class, and what was missed.

const LARGEST_OPEN_MATRIX = 12;
const MATRIX_COLUMNS_ON_PAPER = 16;

function picture(index, description) {
  return index != null && el("img", { src: run.pictures[index], alt: description });
}

// Maps, because a label may be any word, "constructor" included.
function confusionOf(scores) {
  const rows = Object.entries(scores.confusion);
  return new Map(rows.map(([expected, row]) => [expected, new Map(Object.entries(row))]));
}

function confusionMatrix(scores) {
  const confusion = confusionOf(scores);
  const labels = [...new Set([...scores.labels, ...confusion.keys()])];
  const given = [...confusion.values()].flatMap((row) => [...row.keys()].filter((label) => row.get(label)));
  const columns = [...new Set([...labels, ...given])];
  const inBlocks = () => chunks(columns, MATRIX_COLUMNS_ON_PAPER).map((some) => matrixTable(confusion, labels, some));
  return printedAs(inBlocks, matrixTable(confusion, labels, columns));
}

function matrixTable(confusion, labels, columns) {
  const rows = labels.map((expected) => {
    const counts = confusion.get(expected) ?? new Map();
    const total = sum([...counts.values()]);
    const cells = columns.map((predicted) => {
      const number = counts.get(predicted) ?? 0;
      const mistake = number ? "wrong" : "none";
      const kind = predicted === expected ? "right" : mistake;
      return el(`td.${kind}`, { style: { "--share": number && number / total } }, count(number));
    });
    return el("tr", rowHeader(expected), cells);
  });
  const head = headerRow("Expected ↓ Predicted →", ...columns.map((label) => el("span", label)));
  const shape = columns.length > 6 ? "table.matrix.upright" : "table.matrix";
  return scroller("Confusion matrix", el(shape, head, el("tbody", rows)));
}

function commonestMistakes(scores) {
  const pairs = [...confusionOf(scores)].flatMap(([expected, row]) => [...row].map((cell) => [expected, ...cell]));
  const wrong = pairs.filter(([expected, predicted, times]) => times && expected !== predicted);
  const rows = wrong
    .sort((a, b) => b[2] - a[2])
    .slice(0, 10)
    .map((pair) =>
      el(
        "tr",
        pair.map((v) => el("td", v)),
      ),
    );
  return rows.length > 0 && labelled("Most common mistakes", figureTable(["Expected", "Predicted", "Times"], rows));
}

function classTable(scores) {
  const rows = Object.entries(scores.per_class).map(([label, { precision, recall, f1, support }]) => {
    const figures = [...[precision, recall, f1].map(twoPlaces), count(support)];
    return el(
      "tr",
      rowHeader(label),
      figures.map((figure) => el("td", figure)),
    );
  });
  return figureTable(["Class", "Precision", "Recall", "F1", "Items"], rows);
}

const figureTable = (names, rows) => scroller(names[0], el("table.figures", headerRow(...names), el("tbody", rows)));

function missedItem(miss) {
  return el(
    "li",
    picture(miss.thumbnail, `The image ${miss.id}`),
    miss.text && prose(excerpt(miss.text, 400)),
    el("div", "Expected ", el("b", excerpt(miss.expected, 120))),
    el("div", "Predicted ", el("b", excerpt(miss.predicted ?? "nothing", 120))),
    el("small", dotted(miss.id, miss.trouble)),
  );
}

function classFigures(scores) {
  const parts = Object.entries({ "Confusion matrix": confusionMatrix, "Each class": classTable });
  if (scores.labels.length > LARGEST_OPEN_MATRIX) {
    return [commonestMistakes(scores), parts.map(([title, draw]) => folded(title, () => draw(scores)))];
  }
  const both = parts.map(([title, draw]) => labelled(title, draw(scores)));
  return el("div.pair", both);
}

function scoreDetails(scores) {
  const wrong = scores.total - scores.correct;
  const listed = scores.missed.length < wrong ? `${count(scores.missed.length)} of ${count(wrong)}` : count(wrong);
  const unread = Object.entries(scores.unread ?? {}).map(([why, times]) => `${why} (${count(times)})`);
  return el(
    "div.scores",
    unread.length > 0 && el("p.problem", `Counted as wrong: ${unread.join(", ")}`),
    scores.description && folded("Description of the classes", () => prose(scores.description)),
    // Some answers, such as grids, are only right or wrong.
    scores.labels.length > 0 && classFigures(scores),
    scores.missed.length > 0 && labelled(`Missed (${listed})`, pagedList("ul.missed", scores.missed, missedItem, 12)),
  );
}

function accuracyBar(scores) {
  const correct = `${count(scores.correct)} of ${count(scores.total)}`;
  const macroF1 = scores.macro_f1 != null && `macro F1 ${twoPlaces(scores.macro_f1)}`;
  return intervalBar(scores.bar, dotted(correct, `95% interval ${scores.bar.span}`, macroF1));
}

function scoreCard(scores) {
  const summary = el("div.score-line", el("div", el("b", scores.name), el("small", scores.model)), accuracyBar(scores));
  return el(
    "li",
    folded(summary, () => scoreDetails(scores), run.scores.length === 1),
  );
}
