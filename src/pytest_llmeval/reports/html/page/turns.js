// One turn in full: what was asked, what came back, and what the checks said.

function expectedCalls(calls) {
  const code = (call) => el("td", call ? el("code.text", call) : "–");
  function draw({ expected, actual, parts }) {
    const mark = el("td", parts && chip("first difference", "fail"));
    return el(parts ? "tr.parts" : "tr", code(expected), code(actual), mark);
  }
  return el("table.calls", headerRow("Expected", "Actual", ""), el("tbody", calls.map(draw)));
}

function checkItem({ outcome, name, reason, score, criterion, votes, calls, source, place, explanation, reference }) {
  const vote = ([judge, words]) => el("li", el("b", judge), `: ${words}`);
  return el(
    "li",
    badge(outcome),
    el(
      "div",
      el("b", name),
      score != null && ` (score ${twoPlaces(score)})`,
      text(reason) && el("span.said", `: ${text(reason)}`),
      calls && expectedCalls(calls),
      source && labelled(place ?? "Source", el("div.tool", el("code.text", text(source)))),
      explanation && explanation !== reason && labelled("pytest's explanation", el("code.text", text(explanation))),
      criterion && labelled("Judged against", el("div.criterion", prose(text(criterion)))),
      reference && labelled("Compared with", el("div.criterion", prose(text(reference)))),
      votes && labelled("Votes", el("ul.votes", votes.map(vote))),
    ),
  );
}

const checkList = (checks) => checks.length > 0 && el("ul.checks", checks.map(checkItem));

// No reply stands twice: the one that was kept is above, and one that was corrected shows only what changed.
function triedReply(steps, index, isKept) {
  const reply = text(steps[index].reply);
  const firstSaid = steps.findIndex((step) => step.reply === steps[index].reply);
  if (firstSaid < index) return el("p.muted", `The same reply as try ${firstSaid + 1}.`);
  const sides = index > 0 && compareTexts(text(steps[index - 1].reply), reply);
  if (sides && !sides.isRewritten) {
    const before = labelled(`Try ${index}`, prose(marked(condensed(sides.before), "del")));
    return el("div.diff", before, labelled("Changed to", prose(marked(condensed(sides.after), "ins"))));
  }
  return isKept ? el("p.muted", "The reply above.") : prose(reply);
}

function repromptSteps({ summary, steps, best, error }) {
  function draw(step, index) {
    const isKept = index + 1 === best;
    const score = step.residual_error != null && `residual error ${twoPlaces(step.residual_error)}`;
    const violations = (step.violations ?? []).map((violation) => el("li", violation));
    return el(
      "li",
      el(
        "div.status",
        el("b", `Try ${index + 1}`),
        isKept && chip("kept"),
        el("small", { title: "A residual error of 0 means that every check held" }, score),
      ),
      index > 0 && folded("Corrective prompt", () => prose(text(step.prompt))),
      triedReply(steps, index, isKept),
      violations.length > 0 && el("ul.violations", violations),
    );
  }
  const note = summary && el("p", summary);
  return labelled("Reprompting", note, el("ol.steps", steps.map(draw)), error && el("p.problem", error));
}

function screenshot(turn) {
  const image = picture(turn.picture, "The page when the screenshot was taken");
  if (!image) return labelled("Screenshot", el("p.muted", "Not in this file. See ", el("code", turn.screenshot), "."));
  const zoom = (event) => event.currentTarget.classList.toggle("zoomed");
  return labelled("Screenshot", el("button.screenshot", { onclick: zoom, title: "Zoom" }, image));
}

// A message, a call or a result. In a timeline, the styles number them.
const entry = (label, ...content) => el("div.entry", labelled(label, content));

function question(turn, asker = "Prompt") {
  // A Python case may fail before it asks anything.
  const wasAsked = text(turn.prompt) || text(turn.reply) != null;
  return [
    turn.context && folded("Context", () => prose(text(turn.context)), text(turn.context).length < 300),
    wasAsked && entry(asker, el("div.asked", prose(text(turn.prompt)))),
    turn.is_press && el("small", "Pressed as a button"),
    turn.images && el("small", `Images: ${turn.images.join(", ")}`),
    turn.attachments && el("small", `Attachments: ${turn.attachments.join(", ")}`),
  ];
}

function toolCall(call, _, calls) {
  const isParallel = call.step != null && calls.some((other) => other !== call && other.step === call.step);
  const code = (...content) => el("div.tool", el("code.text", content));
  return [
    call.said && entry("Assistant", el("div.answered", prose(text(call.said)))),
    entry(dotted("Tool call", isParallel && "in parallel"), code(el("b", call.name), `(${text(call.arguments)})`)),
    call.result && entry(`Result of ${call.name}`, code(text(call.result))),
    call.error && entry(`Error from ${call.name}`, el("div.tool.problem", prose(text(call.error)))),
  ];
}

// With `other`, the same `turn` in another run and a `tag`, the words that differ are marked.
function replyEntry(turn, other) {
  const [reply, theirs] = [text(turn.reply), text(other?.turn?.reply)];
  if (reply == null || (reply === "" && turn.tool_calls)) return null;
  const title = turn.error ? "Partial reply" : "Reply";
  const notes = [seconds(turn.latency_ms), turn.cached && "from the cache", turn.cut_off && CUT_OFF];
  const words = reply && theirs != null ? marked(stretchesAgainst(reply, theirs, other.tag), other.tag) : reply;
  return entry(dotted(title, ...notes), el("div.answered", prose(words)));
}

function answer(turn, other) {
  return [
    turn.reasoning && folded("Reasoning", () => prose(text(turn.reasoning))),
    turn.tool_calls?.map(toolCall),
    replyEntry(turn, other),
    turn.passages && folded(plural(turn.passages.length, "passage"), () => turn.passages.map(text).map(prose)),
    turn.buttons && el("small", `Buttons: ${turn.buttons.join(" | ")}`),
    turn.sources && el("small", `Sources: ${turn.sources.join(", ")}`),
    turn.error && el("p.problem", turn.error),
    turn.reached_max_turns && el("p.problem", "The conversation reached max_turns before the user had finished."),
    checkList(turn.checks),
    turn.reprompt && repromptSteps(turn.reprompt),
    turn.screenshot && screenshot(turn),
  ];
}
