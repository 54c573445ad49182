// Picks the reply out of what is new. Where two readings are left, it reports a doubt instead of choosing.

const NOT_FROM_THE_BOT = /(^| )(ads?|advert\w*|sponsor\w*|promo\w*|system|notice|info|warning|event)( |$)/;

const writingOf = ({ inner }) => `${fontSize(inner)} ${styleOf(inner).color}`;
const pathOf = (node) => lineage(parentOf(node)).map(kindOf).join("<");

// One look's answer to the question of which text is the reply.
class Reading extends Blocks {
  // { parts, text } or { doubt }, or nothing while there is no reply. `matches` are what the `reply` selector finds.
  reply(matches, earlyTick) {
    const found = matches ? this.selected(matches, earlyTick) : this.automatic(earlyTick);
    const transcript = this.watch.transcripts.read(this.watch.prompt, this.fresh);
    if (!transcript || !this.prefersTranscript(transcript, found, !matches)) return found;
    return { parts: [], text: transcript.text };
  }

  // Taken whole, a transcript would put the prompt's own words into the reply.
  prefersTranscript({ box, text }, found, isAutomatic) {
    const isSaidTwice = !text && this.echo && !holds(box, this.echo.el) && essence(found.text ?? "") === essence(this.watch.prompt);
    if (isSaidTwice) return false; // the bot's line has the same words, and was taken for the echo
    const isTakenWhole = found.parts ? found.parts.some((part) => holds(part, box)) : found.text && box.matches("textarea");
    if (isTakenWhole) return true;
    const isPieceOfIt = isAutomatic && found.parts?.some((part) => holds(box, part));
    return Boolean(text) && (isPieceOfIt || !found.text);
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
    const isFilesLabel = ({ text, role, born }) => role !== "bot" && born <= this.echo?.born && this.watch.files.some((name) => essence(text).startsWith(essence(name)) && text.length < name.length + 15);
    blocks = blocks.filter((block) => this.isNear(block) && !isFilesLabel(block) && !isTitle(block) && (!isPrompt(block) || this.isBubble(block)));
    const sizes = [this.echo?.el, ...blocks.map(({ inner }) => inner)].filter((el) => el && !isBold(el)).map(fontSize);
    const normalSize = Math.max(0, ...sizes.filter((size) => size <= 18));
    const minor = blocks.filter((block) => this.isMinor(block, normalSize));
    const prefer = (test) => (blocks = blocks.some(test) ? blocks.filter(test) : blocks);
    // Alone, a label is the reply only where it stands as the prompt does in the echo: "10:32" can be an answer.
    blocks = blocks.filter((block) => (minor.includes(block) ? block.role === "bot" && block.isProse : !block.isLabel || this.mirrorsEcho(block) || this.fillsBotsBubble(block)));
    prefer((block) => !minor.includes(block));
    prefer((block) => !block.isLabel || this.isLikeAnotherBubble(block, blocks));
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
    const isName = isSpeaker(text) || this.mirrorsLabel(block.texts[0].node);
    return Boolean(isAlike) && !isName && (inner.classList[0] === model.classList[0] || (block.line.length === 1 && this.isBubble(block)));
  }

  // A time that is all that the bot's own bubble holds, in the size of the prompt.
  fillsBotsBubble({ el, inner, text, texts, line }) {
    if (!this.echo || inner !== el || roleIn([el]) !== "bot" || !STAMP.test(text) || this.mirrorsLabel(texts[0].node)) return false;
    return fontSize(el) === fontSize(parentOf(this.echo.texts[0].node)) && textsIn(line.at(-1), isFurniture).length === texts.length;
  }

  // Drawn as another message of this reply is, with classes that say so.
  isLikeAnotherBubble(block, blocks) {
    const isAlike = (other) => kindOf(other.el) === kindOf(block.el) || (writingOf(other) === writingOf(block) && this.areBotsBubbles([block, other]));
    const isTwin = (other) => !other.isLabel && isAlike(other) && other.line.at(-1) !== block.line.at(-1);
    return block.el.classList.length > 0 && blocks.some(isTwin);
  }

  // Several of the bot's messages, each of which may have classes of its own. They are all marked as the bot's, or are
  // written alike and have a class or a background in common.
  areBotsBubbles(blocks) {
    const around = blocks.map(({ el }) => el).reduce(commonAncestor);
    const lines = blocks.map(({ el }) => lineage(el, around));
    if (lines.some((line) => !line.length || line.some((el) => isNamed(el, NOT_FROM_THE_BOT)))) return false;
    if (lines.every((line) => roleIn(line) === "bot")) return true;
    const isShared = (valuesOf) => valuesOf(lines[0]).some((value) => lines.every((line) => valuesOf(line).includes(value)));
    const classes = (line) => line.flatMap((el) => [...el.classList]);
    const backgrounds = (line) => line.map((el) => styleOf(el).backgroundColor).filter((colour) => colour !== "rgba(0, 0, 0, 0)");
    const isWrittenAlike = new Set(blocks.map(writingOf)).size === 1;
    return isWrittenAlike && (isShared(classes) || isShared(backgrounds));
  }

  automatic(earlyTick) {
    const blocks = this.candidates(earlyTick);
    if (!blocks.length) return {};
    const isInset = ({ el }) => el.matches("pre, table") || el.querySelector("pre, table");
    const kinds = new Set(blocks.filter((block) => !isInset(block)).map(({ kind }) => kind));
    const around = blocks.map(({ el }) => el).reduce(commonAncestor);
    const isOneDocument = this.ownLine(around).some((el) => isNamed(el, /markdown|prose/));
    const isAnswerBox = ({ role, line }) => role === "bot" || line.some((el) => el.matches("output") || isNamed(el, /^out$|(^| )(output|result)$/));
    const answersAButton = this.watch.isPress && !blocks.some(({ el }) => this.isOld(el)); // a press may have no echo
    const isUnanchored = !this.echo && !answersAButton && !blocks.every(isAnswerBox) && (blocks.length > 1 || this.isOld(blocks[0].el)) && !blocks.every((block) => this.watch.hasGrown(block));
    if ((kinds.size > 1 && !isOneDocument && !this.areBotsBubbles(blocks)) || isUnanchored) {
      const selectors = distinctSelectors(blocks.map(({ el }) => el));
      return { doubt: blocks.map(({ text }, index) => [selectors[index], text]) };
    }
    return this.result(blocks.map(({ el }) => el), blocks.flatMap(({ texts }) => texts.map(({ node }) => node)));
  }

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
    if (isPlaceholder(found.text)) return {};
    return found.text ? found : { text: values.at(-1) };
  }

  // Where the newest message comes first in the document, so does the last bubble of a reply.
  inOrderSaid(parts) {
    if (parts.length < 2) return parts;
    const list = parts.reduce(commonAncestor);
    const messages = [...new Set(parts.map((part) => lineage(part, list).at(-1)))];
    const textsOf = (message) => this.others.filter(({ node }) => holds(message, node));
    const [first, last] = [textsOf(messages[0]), textsOf(messages.at(-1))];
    const finishedAt = (texts) => Math.max(...texts.map(({ born }) => born));
    const isAboveEcho = this.echo && holds(list, this.echo.el) && this.fresh.indexOf(last[0]) < this.fresh.indexOf(this.echo.texts[0]);
    const isReversed = styleOf(list).flexDirection === "column-reverse" || (isAboveEcho && finishedAt(first) >= finishedAt(last));
    return isReversed ? messages.toReversed().flatMap((message) => parts.filter((part) => holds(message, part))) : parts;
  }

  result(found, nodes) {
    const parts = this.inOrderSaid(found);
    const text = rendered(parts, new Set(nodes));
    return { parts, text: this.echo?.named ? text.replace(NAME_AND_COLON, "") : text };
  }

  // What the page shows as the user's message, if that is not the prompt.
  otherPrompt() {
    const isUsers = ({ node, text }) => roleIn(this.ownLine(parentOf(node))) === "user" && !SPEAKER.test(text) && !STAMP.test(squeezed(text));
    const shown = this.echo ? "" : this.others.filter(isUsers).map(({ text }) => text).join(" ");
    const [sent, words] = [letters(this.watch.prompt), shown.split(/\s+/).map(letters).filter(Boolean)];
    return words.filter((word) => sent.includes(word)).length < words.length / 2 ? squeezed(shown) : "";
  }

  // A prompt of another chat that stands here as the user's message.
  strayPrompt(prompts, parts = []) {
    if (!this.echo || !prompts.length) return null;
    const path = pathOf(this.echo.texts[0].node);
    const isStray = (node, prompt) =>
      [node.data, node.data.replace(NAME_AND_COLON, "")].some((text) => essence(text) === essence(prompt.trim().split("\n")[0]) || essence(text) === essence(prompt));
    const isOurs = (node) => this.echo.texts.some((text) => text.node === node) || parts.some((part) => holds(part, node));
    const texts = pageTexts().filter((node) => !isOurs(node) && pathOf(node) === path);
    return prompts.find((prompt) => texts.some((node) => isStray(node, prompt))) ?? null;
  }
}
