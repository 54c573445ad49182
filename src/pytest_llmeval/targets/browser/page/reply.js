// Picks the reply out of what is new. Where two readings are left, it reports a doubt instead of choosing.

class Reading {
  constructor(watch, fresh) {
    Object.assign(this, { watch, fresh, field: watch.field, isOld: (el) => watch.changes.oldElements.has(el) });
    this.echo = findEcho(watch.prompt, fresh, watch.changes, this.field);
    // The list of messages, or something around it.
    this.log = this.echo && lineage(this.echo.el).find(this.isOld);
    this.others = fresh.filter((text) => !this.echo?.texts.includes(text) && !(this.echo && this.isInEcho(text.node)));
    const lead = this.echo && fresh[fresh.indexOf(this.echo.texts[0]) - 1];
    const hasLead = lead && !lead.text.replace(NAME_AND_COLON, "") && this.isInEcho(lead.node);
    this.speakersAreNamed = Boolean(this.echo?.named || hasLead);
  }

  // On the echo's own line or in its own element: its label, its time, or marks that `letters` leaves out.
  isInEcho(node) {
    const box = lineage(this.echo.el).find((el) => !isInline(el));
    return !this.isOld(box) && holds(box, node) && (holds(this.echo.el, node) || lineage(parentOf(node), box).every(isInline));
  }

  // The elements around this one that belong to its message alone.
  ownLine(el) {
    const line = lineage(el);
    const end = line.findIndex((node) => node === document.body || holds(node, this.echo?.el) || holds(node, this.field));
    return end < 0 ? line : line.slice(0, end);
  }

  errors() {
    const shown = this.others.map(({ node }) => errorAround(node, parentOf(this.ownLine(parentOf(node)).at(-1) ?? node)));
    return outermost([...new Set(shown.filter(Boolean))]).map(textOf).join(" ");
  }

  // Texts gathered under the element that holds their paragraphs.
  blocks() {
    const furniture = new Map();
    const isOut = (el) => furniture.get(el) ?? furniture.set(el, isFurniture(el) || el.matches("aside") || isToast(el) && !el.matches("[role=alert]")).get(el);
    const byRoot = new Map();
    for (const text of this.others) {
      const line = this.ownLine(parentOf(text.node));
      if (!line.length || line.some(isOut)) continue;
      const root = line.find((el, index) => !isInFlow(el) || !line[index + 1] || this.isOld(line[index + 1]));
      byRoot.set(root, [...(byRoot.get(root) ?? []), text]);
    }
    const blocks = [...byRoot].map(([el, texts]) => this.block(el, texts));
    const encloses = (outer, block) => holds(outer.el, block.el) && !outer.isLabel && !this.isMinor(outer, fontSize(block.inner));
    const tops = blocks.filter((block) => !blocks.some((outer) => outer !== block && encloses(outer, block)));
    for (const top of tops) {
      const isContent = (block) => !block.isLabel && !isPlaceholder(block.text) && !this.isMinor(block, fontSize(top.el));
      const inner = blocks.filter((block) => !tops.includes(block) && holds(top.el, block.el));
      const kept = inner.filter((block) => isContent(block) || block.line.some((el) => el.matches("p, pre, table, h1, h2, h3, h4")));
      top.texts = [top, ...kept].flatMap((block) => block.texts);
    }
    return tops;
  }

  block(el, all) {
    const labels = edgeLabels(all.map(({ node }) => node), this);
    const texts = all.filter(({ node }) => !labels.includes(node));
    const text = squeezed(texts.map((one) => one.text).join(""));
    const line = this.ownLine(el);
    const inner = parentOf(texts[0].node);
    const isProse = texts.some(({ node }) => lineage(parentOf(node), parentOf(el)).some((one) => one.matches("p, pre, table, ul, ol")));
    // Blocks of one kind are paragraphs or bubbles of one reply.
    const path = line.filter((one) => !one.matches(PROSE) || one.classList.length).map(kindOf).join("<");
    const kind = isProse ? path : `${path} ${fontSize(inner)} ${styleOf(inner).color}`;
    const isLabel = !isProse && (SPEAKER.test(text) || STAMP.test(text));
    return { el, texts, text, line, inner, kind, isProse, isLabel, role: roleIn(line), born: Math.max(...texts.map(({ born }) => born)) };
  }

  // Set apart from running text: small print, a bold name, something to click.
  isMinor({ el, texts, text, inner, isProse }, normalSize) {
    if (el.querySelector("pre, table") || el.matches("pre, table")) return false;
    const all = (test) => texts.every(({ node }) => test(parentOf(node)));
    const isClickable = (one) => styleOf(one).cursor === "pointer" || lineage(one, parentOf(el)).some((node) => node.onclick);
    const echoIsNot = (test) => !this.echo || !test(this.echo.el);
    if (all((one) => fontSize(one) < normalSize * 0.9) || (all(isClickable) && echoIsNot(isClickable) && !(isProse && /^https?:/.test(text)))) return true;
    const isHeading = isBold(inner) && !inner.matches("strong, b") && !el.previousElementSibling && el.nextElementSibling;
    return !isProse && text.length <= 30 && Boolean(isHeading) && echoIsNot(isBold);
  }

  isNear(block) {
    if (!this.echo) return !(this.field?.isConnected && isInSidebar(block.el, this.field));
    if (block.role === "bot") return true;
    return !areSideBySide(block.el, this.echo.el) && (holds(this.log, block.el) || this.watch.hasGrown(block));
  }

  // The blocks that could be the reply.
  candidates(earlyTick) {
    const { prompt, greetings } = this.watch;
    const isPrompt = ({ text }) => spellings(prompt).includes(essence(text));
    const isTitle = ({ text }) => /(…|\.\.\.)$/.test(text) && letters(prompt).startsWith(letters(text));
    let blocks = this.blocks().filter((block) => block.role !== "user" && block.born > earlyTick && !isPlaceholder(block.text));
    blocks = blocks.filter((block) => this.isNear(block) && !isTitle(block) && (!isPrompt(block) || this.isBubble(block)));
    const sizes = [this.echo?.el, ...blocks.map(({ inner }) => inner)].filter((el) => el && !isBold(el)).map(fontSize);
    const normalSize = Math.max(0, ...sizes.filter((size) => size <= 18));
    const minor = blocks.filter((block) => this.isMinor(block, normalSize));
    const prefer = (test) => (blocks = blocks.some(test) ? blocks.filter(test) : blocks);
    // Alone, a label is the reply only where it stands as the prompt does in the echo: "10:32" can be an answer.
    blocks = blocks.filter((block) => (minor.includes(block) ? block.role === "bot" && block.isProse : !block.isLabel || this.mirrorsEcho(block)));
    prefer((block) => !minor.includes(block));
    prefer((block) => !block.isLabel);
    prefer((block) => !isPrompt(block));
    prefer((block) => !greetings.includes(block.text));
    prefer((block) => block.role === "bot");
    if (!this.echo) return blocks;
    const isShort = (block) => block.text.length <= 30 && !block.isProse;
    const order = (text) => this.fresh.indexOf(text);
    const follows = (block) => order(block.texts[0]) > order(this.echo.texts[0]);
    const isEchosLabel = (block) => isShort(block) && !block.role && block.born <= this.echo.born && !follows(block) && !this.isBubble(block);
    blocks = blocks.filter((block) => !isEchosLabel(block));
    prefer((block) => !isShort(block) || block.born > this.echo.born || this.mirrorsEcho(block) || blocks.some((other) => other !== block && other.kind === block.kind));
    if (!blocks.some((block) => !follows(block) && block.born > this.echo.born)) prefer(follows);
    return blocks;
  }

  // A message in its own right, in the same list as the echo.
  isBubble({ el, line, role }) {
    if (role === "bot" || !this.echo) return role === "bot";
    const list = commonAncestor(el, this.echo.el);
    const [theirs, ours] = [lineage(this.echo.el, list), line];
    const isInList = this.isOld(list) || [...list.children].some((item) => !this.fresh.some(({ node }) => holds(item, node)) && textOf(item));
    return isInList && theirs.at(-1)?.localName === ours.at(-1).localName && !this.isOld(ours.at(-1)) && !el.matches("h1, h2, h3");
  }

  mirrorsEcho(block) {
    const { inner, text } = block;
    const model = this.echo && parentOf(this.echo.texts[0].node);
    const isAlike = model && inner.localName === model.localName && fontSize(inner) === fontSize(model) && isBold(inner) === isBold(model);
    const isName = /\p{L}/u.test(text) && SPEAKER.test(text);
    return Boolean(isAlike) && !isName && (inner.classList[0] === model.classList[0] || (block.line.length === 1 && this.isBubble(block)));
  }

  // { parts, text } or { doubt }, or nothing while there is no reply.
  automatic(earlyTick) {
    const blocks = this.candidates(earlyTick);
    if (!blocks.length) return {};
    const isInset = ({ el }) => el.matches("pre, table") || el.querySelector("pre, table");
    const kinds = new Set(blocks.filter((block) => !isInset(block)).map(({ kind }) => kind));
    const around = blocks.map(({ el }) => el).reduce(commonAncestor);
    const isOneDocument = this.ownLine(around).some((el) => isNamed(el, /markdown|prose/));
    const isUnanchored = !this.echo && !blocks.every((block) => block.role === "bot") && (blocks.length > 1 || this.isOld(blocks[0].el)) && !blocks.every((block) => this.watch.hasGrown(block));
    if ((kinds.size > 1 && !isOneDocument) || isUnanchored) return { doubt: blocks.map(({ el, text }) => [selectorOf(el), text]) };
    return this.result(blocks.map(({ el }) => el), blocks.flatMap(({ texts }) => texts.map(({ node }) => node)));
  }

  // `matches` are the elements that the `reply` selector finds.
  selected(matches, earlyTick) {
    const textsOf = (el) => this.others.filter(({ node, born }) => born > earlyTick && holds(el, node));
    const isEcho = (el) => holds(el, this.echo?.el) || roleIn([el]) === "user";
    const parts = outermost(matches.filter((el) => !isEcho(el) && textsOf(el).length && !isPlaceholder(textOf(el))));
    const nodes = parts.flatMap((el) => {
      const all = textsIn(el, isFurniture);
      const labels = edgeLabels(all, this);
      return all.filter((node) => !labels.includes(node));
    });
    const found = this.result(parts, nodes);
    const values = matches.filter((el) => el.matches("textarea") && el !== this.field).map(valueOf);
    return isPlaceholder(found.text) ? {} : found.text ? found : { text: values.at(-1) };
  }

  result(parts, nodes) {
    const text = rendered(parts, new Set(nodes));
    return { parts, text: this.echo?.named ? text.replace(NAME_AND_COLON, "") : text };
  }

  // A prompt of another chat that stands here as the user's message.
  strayPrompt(prompts, parts = []) {
    if (!this.echo || !prompts.length) return null;
    const pathOf = (node) => lineage(parentOf(node)).map(kindOf).join("<");
    const path = pathOf(this.echo.texts[0].node);
    const isStray = (node, prompt) =>
      [node.data, node.data.replace(NAME_AND_COLON, "")].some((text) => essence(text) === essence(prompt.trim().split("\n")[0]) || essence(text) === essence(prompt));
    const isOurs = (node) => this.echo.texts.some((text) => text.node === node) || parts.some((part) => holds(part, node));
    const texts = pageTexts().filter((node) => !isOurs(node) && pathOf(node) === path);
    return prompts.find((prompt) => texts.some((node) => isStray(node, prompt))) ?? null;
  }
}

// Part of running text, as opposed to a box or a chip of its own.
function isInFlow(el) {
  if (el.matches(PROSE) || (isInline(el) && el.parentElement?.closest("p, li, pre, td"))) return true;
  const isChip = !el.matches("a[href], a[href] *") && (el.onclick || styleOf(el).cursor === "pointer" && styleOf(parentOf(el)).cursor !== "pointer");
  return isInline(el) && !el.matches("div") && !isChip;
}

// What two messages from one speaker have in common: not their place in the list, nor their state.
function kindOf(el) {
  const isPassing = /first|last|latest|new|active|done|complete|stream|typing|fade|anim|even|odd|^m[tb]-/i;
  const classes = [...el.classList].filter((name) => !isPassing.test(name));
  return [el.localName, ...classes.map((name) => name.replace(/[-_]\d+$/, ""))].join(".");
}
