// Search everything that a result holds, and show the words that were found in an open case.

const searchable = (words) => words.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
const searchWords = (view) =>
  searchable(view.search ?? "")
    .split(" ")
    .filter(Boolean);

// Each of these lists strings, and indexes of texts, at any depth.

const inCheck = (check) => [
  [check.name, check.reason, check.criterion, check.reference, check.votes, check.details],
  [check.source, check.place, check.explanation, check.calls?.map((row) => row.expected)],
];
const inToolCall = (call) => [call.name, call.arguments, call.result, call.error, call.said, call.faults];
const inTurn = (turn) => [
  [turn.prompt, turn.context, turn.images, turn.attachments],
  [turn.reply, turn.reasoning, turn.asides, turn.passages, turn.sources, turn.buttons, turn.error],
  [turn.tool_calls?.map(inToolCall), turn.checks.map(inCheck)],
  [turn.reprompt?.error, turn.reprompt?.steps.map((step) => [step.prompt, step.reply, step.violations])],
];
const inScores = (scores) => [scores.description, scores.missed.map((m) => [m.id, m.text, m.expected, m.predicted])];
const inRow = (row) => [row.id, row.place, row.user?.goal, row.user?.persona, row.vars.map(([, value]) => value)];
const inResult = (result) => [
  [inRow(result.row), result.nodeid, result.tags, result.system, result.reason, result.notes, result.excuse],
  [result.differences?.map((one) => one.old), result.reviewed_replies, scoresOf(result).map(inScores)],
  [...everySample(result), ...(result.control_samples ?? [])].map((sample) => sample.turns.map(inTurn)),
  result.calls?.map((call) => [call.caller, call.model, call.request, call.response, call.error]),
];

// Thousands of results may share a long text, such as the system prompt, so each is prepared only once.
const preparedTexts = [];

function haystack(result) {
  const found = [...new Set(inResult(result).flat(Infinity))].filter(Boolean);
  const texts = found.filter(Number.isInteger).map((index) => (preparedTexts[index] ??= searchable(text(index))));
  return [searchable(found.filter((part) => !Number.isInteger(part)).join(" ")), ...texts];
}

function mentions(result, words) {
  return words.every((word) => (result.haystack ??= haystack(result)).some((part) => part.includes(word)));
}

// Open the folds that hide one of the words, and highlight the words.
function showFound(root, words) {
  if (!words.length) return;
  const has = (node, word) => searchable(node.textContent).includes(word);
  const hidden = words.filter((word) => !has(root, word));
  if (hidden.length) unfoldWhere(root, (node) => hidden.some((word) => has(node, word)));
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "iu");
  for (const node of textNodes(root)) {
    const parts = node.data.split(pattern).map((part, index) => (index % 2 ? el("mark.found", part) : part));
    if (parts.length > 1) node.replaceWith(el("span", parts));
  }
}
