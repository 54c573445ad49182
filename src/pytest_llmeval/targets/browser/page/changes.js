// Which of the page's texts are new since the prompt was typed, and which of them is its echo.

const USER = /(^| )(user|human|me|mine|own|you|sent|outgoing|question|query)( |$)/;
const BOT = /(^| )(bot|assistant|ai|answer|reply|response|model|agent|incoming|received)( |$)/;

const pageTexts = () => (document.body ? textsIn(document.body, isControl) : []);
const keyOf = (node) => `${parentOf(node).localName}:${node.data}`;

function tally(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

// The page's texts before the prompt, to which each later look is compared.
class Changes {
  // `keys` stands in for the texts of a document that sending the prompt has replaced.
  constructor(keys) {
    this.before = keys?.map((key) => ({ key })) ?? pageTexts().map((node) => ({ node, key: keyOf(node), parent: parentOf(node) }));
    this.oldElements = new WeakSet(keys ? [document.documentElement, document.body] : allElements());
    this.rewritten = new WeakSet(); // nodes that were given another text, even if their old words have come back
    this.tick = 0;
    this.births = new WeakMap();
    this.last = [];
  }

  // The new text nodes, each with the tick at which its text was first seen.
  fresh() {
    this.tick++;
    const texts = pageTexts();
    const present = new Set(texts);
    const isAsItWas = ({ node, key }) => present.has(node) && keyOf(node) === key && !this.rewritten.has(node);
    const stayed = new Set(this.before.filter(isAsItWas).map(({ node }) => node));
    const gone = this.before.filter(({ node }) => !stayed.has(node));
    const changed = texts.filter((node) => !stayed.has(node));
    const nodes = withoutRedrawn(changed, gone.map(({ key }) => key));
    const isNew = new Set(nodes);
    this.noteReuse(gone, changed.filter((node) => !isNew.has(node)));
    const [had, has] = [tally(this.last.map(({ text }) => text)), tally(nodes.map((node) => node.data))];
    const bornBefore = new Map(this.last.map(({ text, born }) => [text, born]));
    this.last = nodes.map((node) => {
      const [text, known] = [node.data, this.births.get(node)];
      let born = this.tick;
      if (known?.text === text) born = known.born;
      else if (has.get(text) <= had.get(text)) born = bornBefore.get(text); // the same text in a new node
      this.births.set(node, { text, born });
      return { node, text, born };
    });
    return this.last;
  }

  // A list with its newest message first may keep its elements and move the texts down. Those elements are as good as new.
  noteReuse(gone, redrawn) {
    const movedTo = new Map(redrawn.map((node) => [keyOf(node), parentOf(node)]));
    for (const { key, parent } of gone) {
      const home = movedTo.get(key);
      if (!home || !parent?.isConnected || !this.oldElements.has(parent)) continue;
      const list = commonAncestor(parent, home);
      const [left, entered] = [parent, home].map((el) => lineage(el, list));
      if (left.length !== entered.length || left.at(-1)?.localName !== entered.at(-1)?.localName) continue;
      for (const el of left.length ? [left.at(-1), ...allElements(left.at(-1))] : []) this.oldElements.delete(el);
    }
  }
}

// The letters that one change of the page added or took away, and where.
function lettersGained({ type, target, oldValue, addedNodes, removedNodes }) {
  const count = (node) => letters(node.textContent).length;
  if (type === "characterData") return [{ node: parentOf(target), count: count(target) - letters(oldValue).length }];
  const added = [...addedNodes].map((node) => ({ node: node.matches ? node : target, isAdded: Boolean(node.matches), count: count(node) }));
  return [...added, ...[...removedNodes].map((node) => ({ node: target, count: -count(node) }))];
}

// A page may redraw its whole list. The old messages are then the first or the last of their kind, all in a row.
function withoutRedrawn(nodes, gone) {
  const readings = [nodes, nodes.toReversed()].map((ordered) => {
    const left = tally(gone);
    const isNew = ordered.map((node) => !(left.get(keyOf(node)) > 0 && left.set(keyOf(node), left.get(keyOf(node)) - 1)));
    const jumps = isNew.filter((flag, index) => index && flag !== isNew[index - 1]).length;
    return { jumps, fresh: new Set(ordered.filter((_, index) => isNew[index])) };
  });
  const { fresh } = best(readings, (reading) => [reading.jumps]);
  return nodes.filter((node) => fresh.has(node));
}

// "user" or "bot", if the nearest of these elements that says so is clear about it.
function roleIn(elements) {
  for (const el of elements) {
    const values = Object.entries(el.dataset ?? {}).filter(([key]) => /role|author|sender|from|type|who/i.test(key));
    const label = el.getAttribute("aria-label") ?? "";
    const names = [...namesOf(el), ...values.map(([, value]) => inWords(value)), label.length < 32 ? inWords(label) : ""];
    const [isUser, isBot] = [USER, BOT].map((pattern) => names.some((name) => pattern.test(name)));
    if (isUser !== isBot) return isUser ? "user" : "bot";
  }
  return null;
}

const essence = (text) => letters(text) || text.replace(/\s/g, "");

// How the prompt may read once it is shown: as it is, or rendered as Markdown.
function spellings(prompt) {
  const markdown = prompt.replace(/^\s*(\d+[.)]\s|```\w*)/gm, "").replace(/\]\([^)]*\)/g, "");
  return [...new Set([prompt, markdown, markdown.replace(/<\/?[a-z][^>]*>/gi, "")].map(essence))].filter(Boolean);
}

// The runs of new texts that spell the prompt, perhaps after a "You:".
function repeatsOf(prompt, fresh) {
  const runs = [];
  const spell = letters(prompt) ? letters : essence;
  const spelt = fresh.map(({ text }) => spell(text));
  for (const wanted of spellings(prompt)) {
    for (const [start, { text }] of fresh.entries()) {
      for (const [named, head] of [[false, spelt[start]], [true, spell(text.replace(NAME_AND_COLON, ""))]]) {
        let [sum, end] = [head, start + 1];
        while (sum && sum !== wanted && wanted.startsWith(sum) && end < fresh.length) sum += spelt[end++];
        if (sum !== wanted) continue;
        runs.push({ named, texts: fresh.slice(start, end) });
        break;
      }
    }
  }
  return runs;
}

// The user's own message. A title, a sidebar or the reply may repeat the prompt too.
function findEcho(prompt, fresh, changes, field) {
  const newAround = (el) => lineage(el).filter((node) => !changes.oldElements.has(node) && !holds(node, field));
  const isCutShort = ({ text }) => letters(text).length >= 30 && letters(prompt).startsWith(letters(text));
  const exact = repeatsOf(prompt, fresh);
  const runs = exact.length ? exact : fresh.filter(isCutShort).slice(0, 1).map((text) => ({ texts: [text] }));
  const echoes = runs.map((run) => {
    const el = run.texts.map(({ node }) => parentOf(node)).reduce(commonAncestor);
    const line = lineage(el);
    const isAside = line.some((node) => node.matches("aside, header, a")) || (field?.isConnected && isInSidebar(el, field));
    const isTitle = line.slice(0, 2).some((node) => node.matches("h1, h2, h3") || isNamed(node, /title$/));
    // A reply may repeat the prompt in a heading, a list or a table.
    const article = line.filter((node) => !node.matches(PROSE)).slice(0, 3).find((node) => isNamed(node, /markdown|prose/));
    const isQuoted = exact.length && article && fresh.some((text) => !run.texts.includes(text) && letters(text.text) && holds(article, text.node));
    return { ...run, el, isAside, isTitle, role: isQuoted ? "bot" : roleIn(newAround(el)), born: run.texts[0].born };
  });
  const rank = (echo) => [echo.isAside, echo.role !== "user", echo.born, changes.oldElements.has(echo.el), echo.isTitle, echo.named];
  return best(echoes.filter((echo) => echo.role !== "bot"), rank);
}

function isInSidebar(el, field) {
  const column = lineage(el, commonAncestor(el, field)).at(-1);
  return Boolean(column) && column.getBoundingClientRect().width < innerWidth / 3 && areSideBySide(el, field);
}
