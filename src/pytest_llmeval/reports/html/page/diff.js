// Mark the words in which a text differs from others.
// Each of the `others` has its `words`, and the `tag` to mark with: `ins` against an earlier text, `del` against a later.

// Scripts without spaces are compared a character at a time.
const TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]\s*|[\p{L}\p{N}\p{M}]+\s*|[^]\s*/gu;
const LARGEST_TABLE = 4_000_000;
const TOKENS_OF_CONTEXT = 6;

// Return the indexes, in each list, of the longest common subsequence of the two.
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

const tokensOf = (words) => words.match(TOKEN) ?? [];
const bareTokens = (words) => tokensOf(words).map((token) => token.trim());
const tokensIn = (root) => textNodes(root).flatMap((node) => bareTokens(node.data));

// Tell whether two texts share less than half of their words. Marks would then only make them harder to read.
function isRewritten(before, after) {
  const [a, b] = [before, after].map(bareTokens);
  return sharedTokens(a, b)[0].size < Math.max(a.length, b.length) / 2;
}

// Draw tokens that all have the same marks. Condensing leaves out the middle of a long stretch with none.
function stretch({ tags, tokens }, isCondensed) {
  const isLeftOut = isCondensed && !tags.length && tokens.length > 3 * TOKENS_OF_CONTEXT;
  const kept = isLeftOut ? [...tokens.slice(0, TOKENS_OF_CONTEXT), "… ", ...tokens.slice(-TOKENS_OF_CONTEXT)] : tokens;
  const words = kept.join("");
  const core = words.trimEnd();
  return tags.length && core ? [tags.reduce((inner, tag) => el(tag, inner), core), words.slice(core.length)] : words;
}

// Draw `words` with the function `draw`, and mark what each of the `others` lacks.
function withMarks(draw, words, others, isCondensed = false) {
  const root = draw(words);
  if (!others.length) return root;
  const own = tokensIn(root);
  const comparisons = others.map(({ words: theirs, tag }) => {
    const other = tokensIn(draw(theirs));
    return { tag, shared: tag === "ins" ? sharedTokens(other, own)[1] : sharedTokens(own, other)[0] };
  });
  let index = 0;
  for (const node of textNodes(root)) {
    const stretches = [];
    for (const token of tokensOf(node.data)) {
      const tags = comparisons.filter(({ shared }) => !shared.has(index)).map(({ tag }) => tag);
      if (stretches.at(-1)?.tags.join() !== tags.join()) stretches.push({ tags, tokens: [] });
      stretches.at(-1).tokens.push(token);
      index++;
    }
    const parts = stretches.map((one) => stretch(one, isCondensed));
    node.replaceWith(el("span", parts));
  }
  return root;
}

const isLong = (words, others, limit) => words.length > limit || others.some((other) => other.words.length > limit);

// Draw a reply with its Markdown and its marks. A reply over the limit is shortened, but never where it changed.
function replyText(words, others = [], limit = Infinity) {
  if (!others.length) return formatted(excerpt(words, limit));
  if (isLong(words, others, limit)) return withMarks(prose, words, others, true);
  const shown = (source) => tokensIn(formatted(source)).join("");
  const differsOnlyInSigns = others.some((other) => other.words !== words && shown(other.words) === shown(words));
  return withMarks(differsOnlyInSigns ? prose : formatted, words, others);
}
