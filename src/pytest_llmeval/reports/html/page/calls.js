// Tool calls, the calls that a check expected, and the requests that were sent to models.

const WRONG_STEP = "went wrong here";

// Draw the expected calls beside the actual ones. In the step that went wrong, the words that differ are marked.
function expectedCalls(calls) {
  function draw({ expected, actual, parts: isWrong }) {
    const [, number = "", made] = actual.match(/^(\d+\. )?([^]*)/);
    const side = (words, other) => withMarks(code, words, isWrong && other ? [{ words: other, tag: "mark" }] : []);
    const actualSide = made ? side(made, expected) : el("i.muted", "not called");
    actualSide.prepend(number);
    return el(
      isWrong ? "tr.wrong" : "tr",
      el("td", { "data-label": "Expected" }, expected ? side(expected, made) : el("i.muted", "not expected here")),
      el("td", { "data-label": "Actual" }, actualSide, isWrong && chip(WRONG_STEP, "fail")),
    );
  }
  return el("div.calls", el("table", headerRow("Expected", "Actual"), el("tbody", calls.map(draw))));
}

const callText = (call) => `${call.name}(${text(call.arguments)})`;

// Return the call of another turn to compare a call with: the same call, or else the same use of the same tool.
function matchingCall(call, turn, other) {
  const ofTool = ({ tool_calls: calls = [] }) => calls.filter(({ name }) => name === call.name);
  return ofTool(other).find((one) => one.arguments === call.arguments) ?? ofTool(other)[ofTool(turn).indexOf(call)];
}

// Draw a tool call with its result. `others` are the same `turn` in other runs, each with the `tag` for its marks.
function toolCall(call, turn, others) {
  const isParallel = call.step != null && turn.tool_calls.some((other) => other !== call && other.step === call.step);
  const against = others.map(({ turn: other, tag }) => {
    const theirs = matchingCall(call, turn, other);
    return { words: theirs ? callText(theirs) : "", tag };
  });
  const faults = call.faults?.map((fault) => el("p.fault", `Wrong call: ${fault}`));
  return [
    call.said && entry("Assistant", replyBox(text(call.said))),
    entry(
      [el("b", capital(call.number)), isParallel && " · in parallel"],
      el(faults ? "div.tool.wrong" : "div.tool", faults, withMarks(code, callText(call), against)),
    ),
    call.result && entry(`Result of ${call.name}`, el("div.tool", code(text(call.result)))),
    call.error && entry(`Error from ${call.name}`, el("div.tool.problem", prose(text(call.error)))),
  ];
}

// Draw JSON so that each `\n` in it also breaks the line. What is copied from it is still the exact JSON.
const jsonText = (json) =>
  code(json.split(/(\\[\\n])/).map((part) => (part === "\\n" ? el("span.break", part) : part)));

function tokensInWords({ input_tokens: input, output_tokens: output }) {
  return input == null || output == null ? "tokens unknown" : `${count(input)} tokens in, ${count(output)} out`;
}

function modelCall(call, index) {
  const summary = [
    el("b", `${index + 1}. ${call.caller}`),
    ` · ${dotted(call.model, call.error ? "failed" : excerpt(text(call.response), 60))}`,
  ];
  return folded(summary, () => [
    labelled("Request, exactly as it was sent", el("div.tool", jsonText(text(call.request)))),
    call.error ? el("p.problem", call.error) : labelled("Response", replyBox(text(call.response))),
    !call.error && el("small", dotted(tokensInWords(call), `cost ${call.cost}`, call.cached && "from the cache")),
  ]);
}

// Draw the calls that --llm-capture logged. Those of one sample stand together.
function modelCalls({ calls }) {
  if (!calls) return null;
  const draw = ([index, call]) =>
    el(index && call.sample !== calls[index - 1].sample ? "div.next-sample" : "div", modelCall(call, index));
  return folded(`Requests to models (${count(calls.length)})`, () => pagedList("div", [...calls.entries()], draw, 50));
}

// Draw what a result cost: a line for the bot, and one each for the judge, the simulated user and the control.
function usageLines({ usage = [] }) {
  return usage.map(([name, calls, input_tokens, output_tokens, cost]) => {
    const figures = dotted(plural(calls, "call"), tokensInWords({ input_tokens, output_tokens }), `cost ${cost}`);
    return el("small.usage", `${name}: ${figures}`);
  });
}
