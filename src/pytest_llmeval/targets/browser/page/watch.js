// One turn, from the typing of the prompt to the copying of the reply, and what Python calls.

let watch = null;
let uploading = null; // how the page stood before it was given a file

// The page during one turn: how it stood before the prompt, and what it has done since.
class Watch {
  constructor({ field, prompt, is_press: isPress, button, files, keys, greetings, busy, settle }) {
    Object.assign(this, { field, prompt, isPress, files, greetings, busy, settle, changes: new Changes(keys), parts: [], sizes: new WeakMap() });
    this.transcripts = new Transcripts(field);
    this.unfolded = new WeakSet();
    this.signsBefore = tally(busySigns(field).map(({ kind, name }) => kind + name));
    const send = field && buttonsFor(field).named;
    this.locks = { lock: field && !isDisabled(field) ? field : null, button: send && !isDisabled(send) ? send : null };
    this.wasWalled = !keys && isLoginWall();
    this.seenSigns = new Set();
    this.afterStop = null; // once a stop sign has gone: what each later change of the page did to its text
    this.animations = new Set();
    this.earlier = watch && new TakenReply(watch);
    this.offer = new Offer([...(watch?.offer.buttons ?? []), ...(button ? [button] : [])]);
    const lastEcho = watch?.reading?.echo?.texts[0].node;
    this.echosPath = lastEcho?.isConnected ? pathOf(lastEcho) : watch?.echosPath;
    activity.dropped = false;
  }

  // The signs that were not there before, by kind.
  signs() {
    if (this.busy === false) return {};
    if (this.busy) {
      this.stopSign = CSS.supports(`selector(${this.busy})`) ? visible(this.busy)[0] : null;
      return { stop: this.stopSign && this.busy };
    }
    const left = new Map(this.signsBefore);
    const isNew = ({ kind, name }) => !(left.get(kind + name) > 0 && left.set(kind + name, left.get(kind + name) - 1));
    // A list of chats may show the prompt "Stop" as something to click.
    const isChatsTitle = ({ el }) => el.closest("nav, aside, li") && essence(el.textContent) === essence(this.prompt);
    const found = busySigns(this.field).filter((sign) => isNew(sign) && !isChatsTitle(sign));
    this.stopSign = found.find(({ kind }) => kind === "stop")?.el;
    const signs = Object.fromEntries(found.map(({ kind, name }) => [kind, name]));
    const locks = Object.entries(this.locks).filter(([, el]) => el?.isConnected && isDisabled(el));
    return { ...signs, ...Object.fromEntries(locks.map(([kind, el]) => [kind, `${selectorOf(el)}:disabled`])) };
  }

  noteMutations(records) {
    const isText = ({ type }) => type === "characterData";
    for (const { target, oldValue } of records.filter(isText)) if (target.data !== oldValue) this.changes.rewritten.add(target);
    if (!this.isSent) return;
    this.afterStop?.push(records.flatMap(lettersGained));
    if (this.afterStop || records.every(isText) || this.isStillStopSign(this.stopSign)) return;
    const signs = this.signs();
    for (const [kind, name] of Object.entries(signs)) if (name) this.seenSigns.add(kind);
    if (!signs.stop && this.seenSigns.has("stop")) this.afterStop = [];
  }

  // Looking at one element is much quicker than looking for signs in the whole page.
  isStillStopSign(el) {
    return Boolean(el?.isConnected) && isSeen(el) && (this.busy ? el.matches(this.busy) : signOf(el, this.field) === "stop");
  }

  // How often the reply has grown since the stop sign went.
  growthAfterStop(parts) {
    const isOfReply = ({ node, isAdded }) =>
      parts.some((part) => (isAdded && holds(node, part)) || (holds(part, node) && !lineage(node, part).some((el) => el.matches?.("*") && isFurniture(el))));
    const hasGrown = (changes) => changes.filter(isOfReply).reduce((sum, { count }) => sum + count, 0) > 0;
    return (this.afterStop ?? []).slice(0, 50).filter(hasGrown).length;
  }

  hasGrown({ el, text }) {
    const first = this.sizes.get(el) ?? this.sizes.set(el, text).get(el);
    return text.length > first.length && text.startsWith(first);
  }

  // A long reply may show only its start.
  unfold(parts) {
    const around = parts.map((part) => (this.changes.oldElements.has(parentOf(part)) ? part : parentOf(part)));
    for (const button of around.flatMap((el) => allElements(el)).filter(isShowMore)) {
      if (!this.unfolded.has(button)) button.click();
      this.unfolded.add(button);
    }
  }

  // A button may send other words than its label, and the page then shows those as the user's message.
  sentByButton(fresh) {
    if (findEcho(this.prompt, fresh, this.changes, this.field)) return this.prompt;
    const isUsers = (node) => pathOf(node) === this.echosPath || roleIn(lineage(parentOf(node)).filter((el) => !this.changes.oldElements.has(el))) === "user";
    return fresh.find(({ node, text }) => isUsers(node) && !SPEAKER.test(text) && !STAMP.test(squeezed(text)))?.text ?? this.prompt;
  }

  look({ matches, earlyTick }) {
    const fresh = this.changes.fresh();
    if (this.isPress) this.prompt = this.sentByButton(withoutChips(fresh));
    const reading = (this.reading = new Reading(this, fresh));
    const { parts = [], text = "", doubt } = reading.reply(matches, earlyTick);
    this.parts = parts;
    this.unfold(parts);
    const isTextMissed = matches && !text && reading.candidates(earlyTick).length > 0; // by a wrong `reply` selector
    const buttons = isTextMissed ? [] : this.offer.read(reading, parts, earlyTick);
    const signs = this.signs();
    if (this.offer.hasNew) delete signs.lock; // a bot may lock the input until one of its buttons is pressed
    if (signs.stop) {
      this.seenSigns.add("stop");
      this.afterStop = null;
    }
    const isAlone = (node) => squeezed(parentOf(node).textContent) === squeezed(node.data) && !parts.some((part) => holds(part, node) && textOf(part) !== squeezed(node.data));
    const isTitle = (text) => letters(text) && !withoutPrompt(text, this.prompt);
    const placeholder = reading.others.find(({ node, text }) => LIVE_PLACEHOLDER.test(squeezed(text)) && !isTitle(text) && isAlone(node));
    if (this.busy == null && placeholder) signs.waiting ||= `"${squeezed(placeholder.text)}"`;
    if (this.busy == null && CURSOR.test(text)) signs.cursor ||= "a cursor";
    return {
      tick: this.changes.tick,
      taken_at: Date.now(),
      text: text.replace(CURSOR, ""),
      has_code: parts.flatMap((part) => textsIn(part)).some((node) => parentOf(node).closest("pre, code")),
      buttons,
      doubt: doubt ?? [],
      news: reading.others.map((one) => squeezed(one.text)).join(" ").slice(0, 400),
      other_prompt: reading.otherPrompt(),
      error: reading.errors(),
      signs: Object.fromEntries(Object.entries(signs).filter(([, name]) => name)),
      seen_signs: [...this.seenSigns],
      growth_after_stop: this.growthAfterStop(parts),
      is_scheduled: isScheduled(Math.max(60, this.settle) * 1000),
      has_new_timer: hasAnimationToEnd(parts, this.animations) || hasNewTimer(this, this.settle * 1000),
      is_connected: activity.channels.size > 0,
      was_dropped: activity.dropped,
      asks_for_login: !this.wasWalled && isLoginWall(),
      earlier_reply_grew: Boolean(this.earlier?.hasGrown(reading.echo)),
    };
  }

  // "taken" once the page has done anything with the prompt, "typed" if the key only went into the input.
  reaction(before) {
    const typed = this.field.isConnected && essence(valueOf(this.field)).includes(essence(this.prompt));
    const signs = this.signs();
    if (!typed || this.seenSigns.has("stop") || this.seenSigns.has("busy") || signs.stop || signs.busy || signs.lock || signs.button) return "taken";
    if (repeatsOf(this.prompt, this.changes.fresh()).length) return "taken";
    return valueOf(this.field) === before ? null : "typed";
  }

  // The copy button's text, or null. `given` are the elements that the `copy` selector finds.
  async copy(given) {
    const echo = this.reading.echo?.el;
    const button = this.parts.length && findCopyButton(this.parts, echo ? [echo] : [], given);
    if (!button) return null;
    catchCopies();
    activity.copied = null;
    button.click();
    for (let waited = 0; activity.copied === null && waited < 500; waited += 20) await new Promise((go) => setTimeout(go, 20));
    return activity.copied;
  }
}

// Halts the page, puts its storage back to what the login had, and keeps it from storing more as it unloads.
function resetStorage(origins) {
  for (const id of activity.timers.keys()) clearTimeout(id);
  window.stop();
  Object.defineProperty(document, "cookie", { get: () => "", set() {} });
  IDBDatabase.prototype.transaction = IDBFactory.prototype.open = null;
  sessionStorage.clear();
  localStorage.clear();
  for (const { name, value } of origins.find(({ origin }) => origin === location.origin)?.localStorage ?? []) {
    localStorage.setItem(name, value);
  }
  for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { value: { setItem() {} } });
  Storage.prototype.setItem = () => {};
}

const llmeval = {
  inputs: () => findInputs().map(({ field, score }) => ({ score, name: selectorOf(field) })),
  hasChatInput: () => findInputs().some(({ score }) => score >= 4),
  input: () => findInputs()[0]?.field,
  sendButton: (field) => buttonsFor(field).named,
  otherButton: (field) => buttonsFor(field).unnamed,
  choice: (name) => (findChoices(name).length === 1 ? findChoices(name)[0] : null),
  state: () => ({
    texts: pageTexts().map((node) => squeezed(node.data)),
    is_busy: busySigns().some(({ kind }) => kind === "stop" || kind === "busy") || document.readyState !== "complete",
    is_about_to_act: isAboutToAct(),
    is_live: activity.channels.size > 0 || isScheduled(3000),
  }),
  begin: (options) => (watch = new Watch(options)).changes.before.map(({ key }) => key),
  sending: () => void (watch.isSent = true),
  reaction: (before) => (watch ? watch.reaction(before) : "taken"),
  look: (options) => (watch && document.body ? watch.look(options) : null),
  labelsToPress: () => buttonsToPress(watch?.offer.buttons).map(labelOf),
  buttonToPress: (label) => buttonsToPress(watch?.offer.buttons).find((el) => labelOf(el) === label),
  beginUpload: ({ field, name }) => void (uploading = { field, prompt: name, changes: new Changes() }),
  uploadErrors: () => uploading && new Blocks(uploading, uploading.changes.fresh()).errors(),
  stray: (prompts) => watch.reading.strayPrompt(prompts, watch.parts),
  copy: (given) => watch.copy(given),
  // True if a real click is still needed. A cookie notice or a tooltip may lie over the element.
  press: (el) => !pickOption(el) && (isOnTop(el) || void el.dispatchEvent(new MouseEvent("click", { bubbles: true, composed: true, cancelable: true }))),
  ...{ asksForLogin, fileInputs, findAttachButton, findButton, isLoginWall, isOn, likeliestControl, resetStorage, valueOf },
};
Object.defineProperty(window, "__llmeval", { value: llmeval });
