// One case in full, with its columns side by side.

const isTimeline = ({ turns }) => turns.length > 1 || turns.some((turn) => turn.tool_calls);

// `other` is null, or the `result` of another run to mark the replies against, with the marks' `tag`.
function transcript(result, isAskedAbove, other) {
  const asker = result.row.user ? "Simulated user" : "Prompt";
  function turns(sample) {
    const theirs = other && (other.result.samples[result.samples.indexOf(sample)] ?? other.result.samples[0])?.turns;
    function draw([index, turn]) {
      const against = theirs && { turn: theirs[index], tag: other.tag };
      return el("div.turn", !isAskedAbove && question(turn, asker), answer(turn, against));
    }
    return pagedList(isTimeline(sample) ? "div.timeline" : "div", [...sample.turns.entries()], draw, 20);
  }
  const fold = (noun) => (sample, index) =>
    folded([`${noun} ${index + 1} `, badge(sample.outcome)], () => turns(sample), sample === shownSample(result));
  if (everySample(result).length < 2) return result.samples.map(turns);
  const further = result.samples.every((sample) => sample.outcome === "PASS") ? "Extra sample" : "Confirmation";
  return [result.samples.map(fold("Sample")), result.confirmations?.map(fold(further))];
}

// A sheet's rows can share one chat. Each holds its own turn only.
function earlierInConversation({ row, column, model }) {
  const rows = row.chat ? run.rows.slice(0, run.rows.indexOf(row)).filter((other) => other.chat === row.chat) : [];
  const earlier = rows.map((other) => other.results[column]).filter((result) => result?.model === model);
  const turns = earlier.map(lastTurn).filter(Boolean);
  const draw = (turn) => el("div.turn", question(turn), answer(turn));
  return turns.length > 0 && folded(`Earlier in this conversation (${turns.length})`, () => turns.map(draw));
}

function resultColumn(result, shown, isAskedAbove) {
  const scores = scoresOf(result).map((entry) => [accuracyBar(entry), scoreDetails(entry)]);
  // A fixture's error, say, is in the reason alone.
  const isToldBelow =
    result.row.kind === "case" && result.samples.length === 1 && shownSample(result).outcome === result.outcome;
  const reason = (!isToldBelow || result.outcome === "RECORDED") && text(result.reason);
  const hasChanged = text(result.old_reply) != null && text(result.old_reply) !== text(tellingTurn(result)?.reply);
  return el(
    "article",
    el("header", el("h3", run.columns[result.column], result.mode && ` (${result.mode})`), status(result)),
    reason && el("p.reason", reason),
    resultNotes(result),
    result.excuse && el("p.muted", `Allowed to fail: ${result.excuse}`),
    earlierInConversation(result),
    scores,
    transcript(result, isAskedAbove, page.counterpart?.(result, shown)),
    reviewedAndNow(result),
    hasChanged ? beforeAndAfter(result) : result.was && el("small", `Baseline: ${result.was}`),
    el("footer", el("small", dotted(result.nodeid, result.cost))),
  );
}

// The system prompts, each once. Where they differ, each says whose it is.
function systemPrompts(shown) {
  const prompts = [...new Set(shown.map((result) => result.system))];
  return prompts.filter(text).map((prompt) => {
    const users = shown.filter((result) => result.system === prompt).map((result) => run.columns[result.column]);
    return folded(prompts.length > 1 ? `System prompt of ${users.join(", ")}` : "System prompt", () =>
      prose(text(prompt)),
    );
  });
}

function simulatedUser({ goal, persona, max_turns: mostTurns, model }) {
  const label = dotted(
    "The simulated user's goal",
    model && `played by ${model}`,
    `at most ${plural(mostTurns, "turn")}`,
  );
  return [labelled(label, prose(goal)), persona && labelled("Persona", prose(persona))];
}

function caseBody(row, shown) {
  const samples = shown.flatMap(everySample);
  const first = samples[0]?.turns[0];
  const asksTheSame = ({ turns: [turn] }) => turn?.prompt === first.prompt && turn.context === first.context;
  const isPlain = row.kind !== "classification" && !row.user && !samples.some(isTimeline);
  const isAskedOnce = isPlain && first && samples.every(asksTheSame);
  return [
    systemPrompts(shown),
    row.vars.length > 0 && folded("Values", () => row.vars.map(([name, value]) => labelled(name, prose(text(value))))),
    row.user && simulatedUser(row.user),
    isAskedOnce && question(first),
    el(
      "div.columns",
      shown.map((result) => resultColumn(result, shown, isAskedOnce)),
    ),
  ];
}
