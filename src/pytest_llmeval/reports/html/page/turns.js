// One turn in full: what was asked, what came back, and what the checks said.

function checkItem(check) {
  const { outcome, name, reason, score, criterion, votes, calls, source, place, explanation, reference } = check;
  const vote = ([judge, words]) => el("li", el("b", judge), `: ${words}`);
  return el(
    outcome === "PASS" ? "li" : "li.not-passed",
    badge(outcome),
    el(
      "div",
      el("b", name),
      score != null && ` (score ${twoPlaces(score)})`,
      text(reason) && el("span.said", `: ${text(reason)}`),
      source && labelled(place ?? "Source", el("div.tool", code(text(source)))),
      explanation && explanation !== reason && labelled("pytest's explanation", code(text(explanation))),
      criterion && labelled("Judged against", el("div.criterion", prose(text(criterion)))),
      reference && labelled("Compared with", el("div.criterion", formatted(text(reference)))),
      votes && labelled("Votes", el("ul.votes", votes.map(vote))),
      check.details && folded("Data from the check", () => jsonText(text(check.details))),
    ),
    calls && expectedCalls(calls),
  );
}

const checkList = (checks) => checks.length > 0 && el("ul.checks", checks.map(checkItem));

// Draw a whole reply. If it has Markdown, a button switches to the text as the bot wrote it.
function replyBox(words, others = []) {
  const shown = replyText(words, others);
  if (!shown.matches(".markdown")) return el("div.answered", shown);
  function onclick({ currentTarget: button }) {
    const isFormatted = button.previousSibling === shown;
    button.previousSibling.replaceWith(isFormatted ? withMarks(prose, words, others) : shown);
    button.textContent = isFormatted ? "Show formatted" : "Show source";
  }
  return el("div.answered", shown, el("button.link.source", { onclick }, "Show source"));
}

// Draw a try's whole reply, and mark what is new since the try before.
function triedReply(steps, index) {
  const [reply, before] = [text(steps[index].reply), text(steps[index - 1]?.reply)];
  const firstSaid = steps.findIndex((step) => step.reply === steps[index].reply);
  if (firstSaid < index) return el("p.muted", `The same reply as try ${firstSaid + 1}.`);
  return replyBox(reply, before && !isRewritten(before, reply) ? [{ words: before, tag: "ins" }] : []);
}

function repromptSteps({ summary, steps, best, error }) {
  function draw(step, index) {
    const score = step.residual_error != null && `residual error ${twoPlaces(step.residual_error)}`;
    const violations = (step.violations ?? []).map((violation) => el("li", violation));
    return el(
      "li",
      el(
        "div.status",
        el("b", `Try ${index + 1}`),
        index + 1 === best && chip("kept"),
        el("small", { title: "A residual error of 0 means that every check passed" }, score),
      ),
      folded("Prompt as it was sent", () => el("div.asked", prose(text(step.prompt)))),
      triedReply(steps, index),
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

// Draw a message, a tool call or a tool's result.
const entry = (label, ...content) => el("div.entry", labelled(label, content));
const chips = (label, names) =>
  names &&
  labelled(
    label,
    el(
      "div.status",
      names.map((name) => chip(name)),
    ),
  );

function question(turn, asker = "Prompt") {
  // A Python case may fail before it asks anything.
  const wasAsked = text(turn.prompt) || text(turn.reply) != null;
  const context = text(turn.context);
  return [
    context && folded("Context, sent with the prompt", () => el("div.asked", prose(context)), context.length < 300),
    wasAsked && entry(turn.is_press ? "Button pressed" : asker, el("div.asked", prose(text(turn.prompt)))),
    chips("Images", turn.images),
    chips("Attachments", turn.attachments),
  ];
}

function replyEntry(turn, others) {
  const reply = text(turn.reply);
  if (reply == null || (reply === "" && (turn.tool_calls || turn.buttons))) return null;
  const title = turn.error ? "Partial reply" : "Reply";
  const notes = [seconds(turn.latency_ms), turn.cached && "from the cache", turn.cut_off && CUT_OFF];
  const against = others.map((other) => ({ words: text(other.turn.reply) ?? "", tag: other.tag }));
  return entry(dotted(title, ...notes), replyBox(reply, reply ? against : []));
}

function passageList(passages) {
  const draw = (passage, index) => labelled(`Passage ${index + 1}`, el("div.tool", prose(text(passage))));
  return folded(`${plural(passages.length, "passage")} that the bot retrieved`, () => passages.map(draw));
}

// `others` are the same `turn` in other runs, each with the `tag` for its marks.
function answer(turn, others = []) {
  return [
    turn.reasoning && folded("Reasoning", () => prose(text(turn.reasoning))),
    turn.tool_calls?.map((call) => toolCall(call, turn, others)),
    turn.asides?.map((aside) => entry("Assistant", replyBox(text(aside)))),
    replyEntry(turn, others),
    chips("Buttons offered", turn.buttons),
    turn.passages && passageList(turn.passages),
    turn.sources && el("small", `Sources: ${turn.sources.join(", ")}`),
    turn.error && el("p.problem.not-passed", turn.error),
    turn.reached_max_turns && el("p.problem", "The conversation reached max_turns before the user had finished."),
    checkList(turn.checks),
    turn.reprompt && repromptSteps(turn.reprompt),
    turn.screenshot && screenshot(turn),
  ];
}
