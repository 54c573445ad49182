// Gathers the new texts around the echo into blocks: a bubble, a label, a chip.

const INITIALS = /^\s*\p{Lu}{1,2}\s*$/u;

// The new texts of one look at the page, sorted into the echo and the others.
class Blocks {
  constructor(watch, fresh) {
    Object.assign(this, { watch, fresh, field: watch.field, isOld: (el) => watch.changes.oldElements.has(el) });
    this.echo = findEcho(watch.prompt, watch.isPress ? withoutChips(fresh) : fresh, watch.changes, this.field);
    // The list of messages, or something around it.
    this.log = this.echo && lineage(this.echo.el).find(this.isOld);
    this.others = fresh.filter((text) => !this.echo?.texts.includes(text) && !(this.echo && this.isInEcho(text.node)));
    this.others = inEchosColumn(this.others, this.echo?.el.closest("td"));
    const lead = this.echo && fresh[fresh.indexOf(this.echo.texts[0]) - 1];
    const hasLead = lead && !lead.text.replace(NAME_AND_COLON, "") && this.isInEcho(lead.node);
    this.speakersAreNamed = Boolean(this.echo?.named || hasLead);
    this.echosLabels = this.echo ? this.labelsAroundEcho() : [];
  }

  // The user's message shows where this page puts a speaker's name and the time.
  labelsAroundEcho() {
    const [first, last] = [this.echo.texts[0], this.echo.texts.at(-1)].map((text) => this.fresh.indexOf(text));
    // After a reload no element is old, and the list shows by its older texts.
    const isMessage = (el) => !this.isOld(el) && textsIn(el, isControl).every((node) => this.fresh.some((text) => text.node === node));
    const isInMessage = ({ node }) => isMessage(commonAncestor(node, this.echo.el));
    const near = [...this.fresh.slice(Math.max(first - 3, 0), first), ...this.fresh.slice(last + 1, last + 2)];
    return near
      .filter((one) => isInMessage(one) && one.born <= this.echo.born && kindOf(parentOf(one.node)) !== kindOf(this.echo.el))
      .map(({ node, text }) => ({ kind: kindOf(parentOf(node)), isName: isSpeaker(text), isStamp: STAMP.test(squeezed(text)), isAvatar: INITIALS.test(text) }));
  }

  // Whether this text is drawn like one of those.
  mirrorsLabel(node) {
    const [el, text] = [parentOf(node), squeezed(node.data)];
    const isSetApart = el.classList.length > 0 || (!el.parentElement?.matches("p") && el.nextElementSibling?.localName !== el.localName);
    const isLead = text.length <= 30 && el.nextSibling && isSetApart;
    return this.echosLabels.some(({ kind, isName, isStamp, isAvatar }) => kind === kindOf(el) && ((isName && isLead) || (isStamp && STAMP.test(text)) || (isAvatar && INITIALS.test(text))));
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
    const shown = this.others.map(({ node }) => errorAround(node, parentOf(this.ownLine(parentOf(node)).at(-1) ?? node), this.watch.prompt));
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
    const isPlainBubble = roleIn([el]) === "bot" && inner === el;
    const kind = isProse || isPlainBubble ? path : `${path} ${fontSize(inner)} ${styleOf(inner).color}`;
    const isLabel = !isProse && (SPEAKER.test(text) || STAMP.test(text) || (texts.length === 1 && this.mirrorsLabel(texts[0].node)));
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
}

// Where each message is a table's row, the other columns hold its time and its speaker.
function inEchosColumn(texts, echosCell) {
  if (!echosCell) return texts;
  const table = echosCell.closest("table");
  const cellOf = ({ node }) => lineage(parentOf(node)).find((el) => el.matches("td, th") && el.closest("table") === table);
  const isInColumn = (text) => cellOf(text)?.cellIndex === echosCell.cellIndex;
  return texts.some(isInColumn) ? texts.filter((text) => isInColumn(text) || !cellOf(text)) : texts;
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
