// Two replies, with the words that differ marked.

// Scripts without spaces are compared a character at a time.
const TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]\s*|[\p{L}\p{N}\p{M}]+\s*|[^]\s*/gu;
const LARGEST_TABLE = 4_000_000;
const LONGEST_IN_OLD_BASELINE = 500;
const LONGEST_UNCONDENSED = 400;
const TOKENS_OF_CONTEXT = 6;

// The indexes, in each list, of their longest common subsequence.
function sharedTokens(a, b) {
  const [inA, inB] = [new Set(), new Set()];
  const share = (i, j) => [inA.add(i), inB.add(j)];
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) share(start, start);
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) share(--endA, --endB);
  if ((endA - start) * (endB - start) > LARGEST_TABLE) return [inA, inB];

  const width = endB - start + 1;
  const lengths = new Uint16Array((endA - start + 1) * width);
  const at = (i, j) => (i - start) * width + j - start;
  for (let i = endA - 1; i >= start; i--) {
    for (let j = endB - 1; j >= start; j--) {
      const without = Math.max(lengths[at(i + 1, j)], lengths[at(i, j + 1)]);
      lengths[at(i, j)] = a[i] === b[j] ? lengths[at(i + 1, j + 1)] + 1 : without;
    }
  }
  for (let i = start, j = start; i < endA && j < endB;) {
    if (a[i] === b[j]) share(i++, j++);
    else if (lengths[at(i + 1, j)] >= lengths[at(i, j + 1)]) i++;
    else j++;
  }
  return [inA, inB];
}

// One side of a comparison, as runs of tokens that are all shared or all its own.
function stretchesOf(tokens, shared) {
  const stretches = [];
  tokens.forEach((token, index) => {
    if (stretches.at(-1)?.isShared !== shared.has(index)) stretches.push({ isShared: shared.has(index), tokens: [] });
    stretches.at(-1).tokens.push(token);
  });
  return stretches;
}

function compareTexts(before, after) {
  const tokens = [before, after].map((side) => side.match(TOKEN) ?? []);
  const shared = sharedTokens(...tokens.map((side) => side.map((token) => token.trim())));
  return {
    before: stretchesOf(tokens[0], shared[0]),
    after: stretchesOf(tokens[1], shared[1]),
    isRewritten: shared[0].size < Math.max(tokens[0].length, tokens[1].length) / 2,
  };
}

// With `ins`, `other` is the earlier text, and with `del` the later one.
function stretchesAgainst(words, other, tag) {
  return tag === "ins" ? compareTexts(other, words).after : compareTexts(words, other).before;
}

function marked(stretches, tag) {
  return stretches.map(({ isShared, tokens }) => {
    const words = tokens.join("");
    const core = words.trimEnd();
    return isShared ? words : [el(tag, core), words.slice(core.length)];
  });
}

// Leaves out the middle of each long stretch that did not change.
function condensed(stretches) {
  return stretches.map(({ isShared, tokens }) => {
    if (!isShared || tokens.length <= 3 * TOKENS_OF_CONTEXT) return { isShared, tokens };
    return { isShared, tokens: [...tokens.slice(0, TOKENS_OF_CONTEXT), "… ", ...tokens.slice(-TOKENS_OF_CONTEXT)] };
  });
}

// A baseline of format 1 has only the start of a long reply, and then an ellipsis.
const isCutInBaseline = (reply) => [...reply].length === LONGEST_IN_OLD_BASELINE + 1 && reply.endsWith("…");

// Null for a reply that was rewritten: marks on most of it would only make it harder to read.
function againstBaseline(before, after) {
  const kept = isCutInBaseline(before) ? before.length - 1 : Infinity; // the rest cannot be called new
  const sides = compareTexts(before.slice(0, kept), after.slice(0, kept));
  if (sides.isRewritten) return null;
  // In a long reply, the change must not lie out of sight.
  const fitted = (stretches) => (after.length > LONGEST_UNCONDENSED ? condensed(stretches) : stretches);
  return [
    [marked(fitted(sides.before), "del"), before.slice(kept)],
    [marked(fitted(sides.after), "ins"), after.slice(kept)],
  ];
}

// An earlier reply beside that of `turn`.
function besideReply(label, before, result, turn) {
  const turns = shownSample(result)?.turns ?? [];
  const which = turns.length > 1 && `turn ${turns.indexOf(turn) + 1} of ${turns.length}`;
  const after = text(turn?.reply);
  const plain = [before, after].map((side) => side ?? el("i.muted", "(no reply was kept)"));
  const sides = (before && after && againstBaseline(before, after)) || plain;
  const isCut = before && isCutInBaseline(before) && "only its start was kept, so only that is compared";
  return el(
    "div.diff",
    labelled(dotted(label, which, isCut), prose(sides[0])),
    labelled(dotted("Now", result.verdict, which, turn?.cut_off && CUT_OFF), prose(sides[1])),
  );
}

const beforeAndAfter = (result) =>
  besideReply(dotted("Baseline", result.was), text(result.old_reply), result, tellingTurn(result));

// Each reply that a person reviewed, and that has changed since.
function reviewedAndNow(result) {
  const turns = shownSample(result)?.turns ?? [];
  const draw = (old, index) =>
    turns[index] && turns[index].reply !== old && besideReply("Reviewed", text(old), result, turns[index]);
  return (result.reviewed_replies ?? []).map(draw).filter(Boolean);
}
