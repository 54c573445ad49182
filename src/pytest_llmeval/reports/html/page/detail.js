// One case in full, with its columns side by side.

function transcript(result, isAskedAbove) {
  const earlier = page.earlierResult?.(result);
  function turns(sample) {
    const earlierTurns = earlier && (earlier.samples[result.samples.indexOf(sample)] ?? earlier.samples[0])?.turns;
    const draw = ([index, turn]) => el("div.turn", !isAskedAbove && question(turn), answer(turn, earlierTurns?.[index]));
    return pagedList("div.turns", [...sample.turns.entries()], draw, 20);
  }
  if (result.samples.length < 2) return result.samples.map(turns);
  return result.samples.map((sample, index) =>
    folded([`Sample ${index + 1} `, badge(sample.outcome)], () => turns(sample), sample === shownSample(result)),
  );
}

// A sheet's rows can share one chat. Each holds its own turn only.
function earlierInConversation({ row, column, model }) {
  const rows = row.chat ? run.rows.slice(0, run.rows.indexOf(row)).filter((other) => other.chat === row.chat) : [];
  const earlier = rows.map((other) => other.results[column]).filter((result) => result?.model === model);
  const turns = earlier.map(lastTurn).filter(Boolean);
  const draw = (turn) => el("div.turn", question(turn), answer(turn));
  return turns.length > 0 && folded(`Earlier in this conversation (${turns.length})`, () => turns.map(draw));
}

function resultColumn(result, isAskedAbove) {
  const scores = scoresOf(result).map((entry) => [accuracyBar(entry), scoreDetails(entry)]);
  // A fixture's error, say, is in the reason alone.
  const isToldBelow =
    result.row.kind === "case" && result.samples.length === 1 && shownSample(result).outcome === result.outcome;
  const reason = (!isToldBelow || result.outcome === "RECORDED") && text(result.reason);
  const hasChanged = text(result.old_reply) != null && text(result.old_reply) !== replyOf(result);
  return el(
    "article",
    el("header", el("h3", run.columns[result.column], result.mode && ` (${result.mode})`), status(result)),
    reason && el("p.reason", reason),
    result.excuse && el("p.muted", `Allowed to fail: ${result.excuse}`),
    earlierInConversation(result),
    scores,
    transcript(result, isAskedAbove),
    hasChanged ? beforeAndAfter(result) : result.was && el("small", `Baseline: ${result.was}`),
    el("footer", el("small", dotted(result.nodeid, result.cost))),
  );
}

// The system prompts, each once. Where they differ, each says whose it is.
function systemPrompts(shown) {
  const prompts = [...new Set(shown.map((result) => result.system))];
  return prompts.filter(text).map((prompt) => {
    const users = shown.filter((result) => result.system === prompt).map((result) => run.columns[result.column]);
    return folded(prompts.length > 1 ? `System prompt of ${users.join(", ")}` : "System prompt", () => prose(text(prompt)));
  });
}

function caseBody(row, shown) {
  const samples = shown.flatMap((result) => result.samples);
  const first = samples[0]?.turns[0];
  const isSame = ({ turns }) =>
    turns.length === 1 && turns[0].prompt === first.prompt && turns[0].context === first.context;
  const isAskedOnce = row.kind !== "classification" && first && samples.every(isSame);
  return [
    systemPrompts(shown),
    row.vars.length > 0 && folded("Values", () => row.vars.map(([name, value]) => labelled(name, prose(text(value))))),
    isAskedOnce && question(first),
    el(
      "div.columns",
      shown.map((result) => resultColumn(result, isAskedOnce)),
    ),
  ];
}
