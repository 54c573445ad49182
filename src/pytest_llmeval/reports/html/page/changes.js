// Show a result beside what it was before: in the baseline, on the control, or when a person reviewed it.

const LONGEST_IN_OLD_BASELINE = 500;
const LONGEST_UNCONDENSED = 400;

// A baseline of format 1 has only the start of a long reply, and then an ellipsis.
const isCutInBaseline = (reply) => [...reply].length === LONGEST_IN_OLD_BASELINE + 1 && reply.endsWith("…");

function bothSides(before, after, draw) {
  return [draw(before, [{ words: after, tag: "del" }]), draw(after, [{ words: before, tag: "ins" }])];
}

function replySides(before, after) {
  const kept = isCutInBaseline(before) ? before.length - 1 : Infinity; // the rest cannot be called new
  const [old, now] = [before.slice(0, kept), after.slice(0, kept)];
  if (isRewritten(old, now)) return [before, after].map(formatted);
  const sides = bothSides(old, now, (words, others) => replyText(words, others, LONGEST_UNCONDENSED));
  [before, after].forEach((whole, side) => sides[side].append(printable(whole.slice(kept))));
  return sides;
}

function callSides(before, after) {
  const draw = (words, others) => withMarks(code, words, others, isLong(words, others, LONGEST_UNCONDENSED));
  return bothSides(before, after, draw);
}

// For each kind of difference, how to draw both sides, and how to draw one alone.
const SIDES = {
  reply: [replySides, formatted],
  "tool calls": [callSides, code],
  accuracy: [(...sides) => sides.map(prose), prose],
};

// Draw an earlier text beside the present one. `turn` is the present turn, if there is one.
function sideBySide(label, result, { kind = "reply", before, after, turn }) {
  const [drawBoth, drawOne] = SIDES[kind];
  const alone = (side) => (side == null ? el("i.muted", "(not stored)") : drawOne(side));
  const sides = before && after ? drawBoth(before, after) : [before, after].map(alone);
  const subject = kind !== "reply" && kind;
  const isCut = before && isCutInBaseline(before) && "only its start was stored, so only that is compared";
  const verdict = shownSample(result)?.outcome === result.outcome && result.verdict;
  return el(
    "div.diff",
    labelled(dotted(label, subject, isCut), sides[0]),
    labelled(dotted("Now", verdict, subject, turn?.cut_off && CUT_OFF), sides[1]),
  );
}

// Name a turn of a chat by its number and its prompt. A case of one turn needs no such line.
function turnCaption(result, turn) {
  const which = whichTurn(result, turn);
  return which && el("p.note", el("b", capital(which)), `: ${excerpt(text(turn.prompt), 200)}`);
}

// Draw each reply, tool call or accuracy that differs from the baseline.
function differences(result) {
  const turns = shownSample(result)?.turns ?? [];
  function draw({ kind, old, now, turn: index }, position, all) {
    const turn = kind === "accuracy" ? null : turns[index];
    const sides = { kind, before: text(old), after: text(now), turn };
    const isAnotherTurn = turn && all[position - 1]?.turn !== index;
    return [isAnotherTurn && turnCaption(result, turn), sideBySide(dotted(run.before, result.was), result, sides)];
  }
  return (result.differences ?? []).map(draw);
}

function besideTurn(label, before, result, turn) {
  return [turnCaption(result, turn), sideBySide(label, result, { before, after: text(turn.reply), turn })];
}

// Draw each reply that a person reviewed, and that has changed since.
function reviewedAndNow(result) {
  const turns = shownSample(result)?.turns ?? [];
  const draw = (old, index) =>
    turns[index] && turns[index].reply !== old && besideTurn("Reviewed", text(old), result, turns[index]);
  return (result.reviewed_replies ?? []).map(draw).filter(Boolean);
}
