// One case in full, with its models side by side.

const dialog = document.querySelector("dialog");

function checkList(checks) {
  const draw = ([outcome, name, reason, score]) =>
    el(
      "li",
      badge(outcome),
      el("div", el("b", name), score != null && ` (score ${twoPlaces(score)})`, reason && `: ${reason}`),
    );
  return checks.length > 0 && el("ul.checks", checks.map(draw));
}

function repromptSteps({ summary, steps, best, error }) {
  const draw = (step, index) =>
    el(
      "li",
      el("div.status", el("b", `Try ${index + 1}`), index + 1 === best && chip("kept")),
      index > 0 && folded("Corrective prompt", () => prose(text(step.prompt))),
      prose(text(step.reply)),
      step.violations?.length > 0 &&
        el(
          "ul.violations",
          step.violations.map((violation) => el("li", violation)),
        ),
    );
  const note = summary && el("p", summary);
  return labelled("Reprompting", note, el("ol.steps", steps.map(draw)), error && el("p.problem", error));
}

function screenshot(turn) {
  const image = picture(turn.picture, "The page when the screenshot was taken");
  if (!image) return labelled("Screenshot", el("p.muted", "Not in this file. See ", el("code", turn.screenshot), "."));
  const zoom = (event) => event.currentTarget.classList.toggle("zoomed");
  return labelled("Screenshot", el("button.screenshot", { onclick: zoom, title: "Zoom" }, image));
}

function question(turn) {
  return [
    turn.context && folded("Context", () => prose(text(turn.context)), text(turn.context).length < 300),
    labelled("Prompt", el("div.asked", prose(text(turn.prompt)))),
    turn.images && el("small", `Images: ${turn.images.join(", ")}`),
  ];
}

function answer(turn) {
  const reply = text(turn.reply);
  const title = turn.error ? "Partial reply" : "Reply";
  const notes = [seconds(turn.latency_ms), turn.cached && "from the cache", turn.cut_off && CUT_OFF];
  const toolCall = (call) => labelled("Tool call", el("code.text", `${call.name}(${JSON.stringify(call.arguments)})`));
  return [
    turn.reasoning && folded("Reasoning", () => prose(text(turn.reasoning))),
    reply != null && labelled(dotted(title, ...notes), el("div.answered", prose(reply))),
    turn.tool_calls?.map(toolCall),
    turn.passages && folded(plural(turn.passages.length, "passage"), () => turn.passages.map(text).map(prose)),
    turn.sources && el("small", `Sources: ${turn.sources.join(", ")}`),
    turn.error && el("p.problem", turn.error),
    checkList(turn.checks),
    turn.reprompt && repromptSteps(turn.reprompt),
    turn.screenshot && screenshot(turn),
  ];
}

function transcript(result, isAskedAbove) {
  const draw = (turn) => el("div.turn", !isAskedAbove && question(turn), answer(turn));
  const turns = (sample) => pagedList("div.turns", sample.turns, draw, 20);
  if (result.samples.length < 2) return result.samples.map(turns);
  return result.samples.map((sample, index) =>
    folded([`Sample ${index + 1} `, badge(sample.outcome)], () => turns(sample), sample === shownSample(result)),
  );
}

// A sheet's rows can share one chat. Each holds its own turn only.
function earlierTurns({ row, model }) {
  const sheet = (other) => other.place.replace(/row \d+$/, "");
  const sameChat = (other) => other.conversation === row.conversation && sheet(other) === sheet(row);
  const rows = row.conversation ? run.rows.slice(0, run.rows.indexOf(row)).filter(sameChat) : [];
  const earlier = rows.flatMap((other) => other.results.filter((result) => result?.model === model));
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
    el("header", el("h3", result.model, result.mode && ` (${result.mode})`), status(result)),
    reason && el("p.reason", reason),
    isExcused(result) && result.excuse && el("p.muted", `Allowed to fail: ${result.excuse}`),
    earlierTurns(result),
    scores,
    transcript(result, isAskedAbove),
    hasChanged ? beforeAndAfter(result) : result.was && el("small", `Baseline: ${result.was}`),
    el("footer", el("small", dotted(result.nodeid, result.cost))),
  );
}

function caseBody(row) {
  const present = row.results.filter(Boolean);
  const samples = present.flatMap((result) => result.samples);
  const first = samples[0]?.turns[0];
  const isSame = ({ turns }) =>
    turns.length === 1 && turns[0].prompt === first.prompt && turns[0].context === first.context;
  const isAskedOnce = row.kind !== "classification" && first && samples.every(isSame);
  const systems = [...new Set(present.map((result) => text(result.system)).filter(Boolean))];
  return el(
    "div.case-body",
    { tabindex: "0", autofocus: "" },
    systems.map((system) => folded("System prompt", () => prose(system))),
    row.vars.length > 0 && folded("Values", () => row.vars.map(([name, value]) => labelled(name, prose(text(value))))),
    isAskedOnce && question(first),
    el(
      "div.columns",
      present.map((result) => resultColumn(result, isAskedOnce)),
    ),
  );
}

// `rows` are those that Previous and Next walk through.
function openCase(row, rows) {
  const index = rows.indexOf(row);
  const step = (by) => rows[index + by] && openCase(rows[index + by], rows);
  const button = (words, by) => el("button", { onclick: () => step(by), disabled: !rows[index + by] }, words);
  const title = el("div", el("h2", { id: "case-title" }, row.id), el("small", dotted(row.place, ...tagsOf(row))));
  const close = el("button", { onclick: () => dialog.close() }, "Close");
  const position = el("small", `${count(index + 1)} of ${count(rows.length)}`);
  const body = caseBody(row);
  dialog.replaceChildren(
    el("header", title, el("nav", position, button("Previous", -1), button("Next", 1), close)),
    body,
  );
  dialog.onkeydown = (event) => {
    if (isPlainKey(event) && event.key in STEPS) step(STEPS[event.key]);
  };
  if (!dialog.open) dialog.showModal();
  body.focus();
}

const STEPS = { j: 1, k: -1 };
const isPlainKey = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select"));

// Only the backdrop is the dialog itself: its children cover the rest.
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
