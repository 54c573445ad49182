// One case in full, with its columns side by side.

const isTimeline = ({ turns }) => turns.length > 1 || turns.some((turn) => turn.tool_calls);

const TURNS_AT_FIRST = 20;
const FEWEST_FOLDED_TURNS = 2;

// Return a text that is equal for two turns if the bot said and did the same in both.
const turnContent = (turn) =>
  bareTokens([text(turn?.reply), turn?.buttons, turn?.tool_calls?.map(callText)].join(" ")).join(" ");

// Return the index of the first turn that differs from the same turn in another run, or -1.
const changedTurn = ({ turns }, others) =>
  turns.findIndex((turn, index) => others.some((other) => turnContent(other.turns[index]) !== turnContent(turn)));

// Draw a sample's turns. Those before the turn with the index `telling` are folded, so that a long chat opens there.
// `others` are the `turns` of other runs to compare with, each with the `tag` for its marks.
function turnList(sample, { asker, others, telling }) {
  function draw([index, turn]) {
    const theirs = others.map(({ turns, tag }) => ({ turn: turns[index] ?? {}, tag }));
    return el(
      index === telling && isTimeline(sample) ? "div.turn.telling" : "div.turn",
      sample.turns.length > 1 && el("h4", `Turn ${index + 1} of ${sample.turns.length}`),
      asker && question(turn, asker),
      answer(turn, theirs),
    );
  }
  const list = (entries) => pagedList(others.length ? "div.compared" : "div", entries, draw, TURNS_AT_FIRST);
  const entries = [...sample.turns.entries()];
  const earlier = entries.splice(0, telling > FEWEST_FOLDED_TURNS ? telling : 0);
  return [earlier.length > 0 && folded(`Turns 1 to ${earlier.length}`, () => list(earlier)), list(entries)];
}

// In a comparison, return the sample whose reply changed. Otherwise return the one that explains the outcome.
const comparedSample = (result) => everySample(result)[result.compared_sample] ?? shownSample(result);

// Draw a result's samples. `counterparts` are the `result`s of other runs, each with the `tag` for its marks.
function transcript(result, isAskedAbove, counterparts) {
  const asker = !isAskedAbove && (result.row.user ? "Simulated user" : "Prompt");
  function turns(sample) {
    const pairedWith = (other) =>
      (sample !== comparedSample(result) && other.samples[result.samples.indexOf(sample)]) || comparedSample(other);
    const others = counterparts.map(({ result: other, tag }) => ({ turns: pairedWith(other)?.turns ?? [], tag }));
    const changed = sample === shownSample(result) && result.turn != null ? result.turn : changedTurn(sample, others);
    return turnList(sample, { asker, others, telling: changed >= 0 ? changed : failingTurn(sample) });
  }
  const isOpen = (sample) =>
    sample === comparedSample(result) || (sample === shownSample(result) && sample.outcome !== "PASS");
  const fold = (noun) => (sample, index) =>
    folded([`${noun} ${index + 1} `, badge(sample.outcome)], () => turns(sample), isOpen(sample));
  const further = result.samples.every((sample) => sample.outcome === "PASS") ? "Extra sample" : "Confirmation";
  return [
    everySample(result).length < 2 ? result.samples.map(turns) : result.samples.map(fold("Sample")),
    everySample(result).length > 1 && result.confirmations?.map(fold(further)),
    result.control_samples?.map(fold(`Control (${result.control}), sample`)),
  ];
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
  // The checks below give the reason, unless it comes from elsewhere, such as a broken fixture.
  const isToldBelow =
    result.row.kind === "case" && result.samples.length === 1 && shownSample(result).outcome === result.outcome;
  const reason = (!isToldBelow || result.outcome === "RECORDED" || result.why) && reasonOf(result);
  const changes = [...differences(result), ...reviewedAndNow(result)];
  return el(
    "article",
    el("header", el("h3", run.columns[result.column], result.mode && ` (${result.mode})`), status(result)),
    reason && el("p.reason", reason),
    resultNotes(result),
    result.excuse && el("p.muted", `Allowed to fail: ${result.excuse}`),
    changes.length > 0 && el("div.what-changed", el("h4", "What changed"), changes),
    result.was && !result.differences && el("p.note", `${run.before}: ${result.was}`),
    earlierInConversation(result),
    scores,
    transcript(result, isAskedAbove, page.counterparts?.(result, shown) ?? []),
    modelCalls(result),
    el("footer", usageLines(result), el("small", result.nodeid)),
  );
}

// Draw each system prompt once. If they differ, each is labelled with the columns that use it.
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
