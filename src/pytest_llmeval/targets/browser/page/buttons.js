// The quick-reply buttons that a bot offers, and the page's way to take a file.

const TOOL_LABEL = /^(copy|copied|regenerate|[复複][制製]|重新生成)( \S+){0,2}$|^(show |view |\d+ )?sources?$|^new messages?$/;
const RETRY = /^(retry|try again|reload|reconnect|cancel|重[试試])$/; // alone, these show that no reply has come
const TOOL_AREA = /(^| )(feedback|sources|cit(e|ation)s?|references|reasoning|thoughts?)( |$)/;
const ATTACH = /attach|upload|paper ?clip|add (a )?(file|photo|image)|上[传傳]|附件/i;

const labelOf = (el) => (el.matches("input") ? el.value : textOf(el));

// All that a person could press by its words. A chip need not be a button, and a link leads away.
function pressables() {
  const isLink = (el) => el.matches("a[href]:not([href='#'], [href^='javascript:'], [role=button])");
  const isChip = (el) => styleOf(el).cursor === "pointer" && parentOf(el) && styleOf(parentOf(el)).cursor !== "pointer" && !el.querySelector(BUTTONS);
  const found = allElements().filter((el) => (el.matches(BUTTONS) || isChip(el)) && !isLink(el) && !isDisabled(el) && isVisible(el));
  return outermost(found.filter((el) => labelOf(el) && labelOf(el).length <= 200 && styleOf(el).pointerEvents !== "none"));
}

// A chip that is offered again has the words of the one that was pressed, and is no echo.
const withoutChips = (texts) => texts.filter(({ node }) => styleOf(parentOf(node)).cursor !== "pointer");

// A control of the page itself, such as "Copy", "Show more" or the send button.
function isPagesOwn(el, field) {
  if (el.matches("summary, [aria-expanded], [aria-haspopup]") || isFold(el) || isCitation(el) || isStopButton(el)) return true;
  if (TOOL_LABEL.test(inWords(labelOf(el))) || /^[👍👎]$/u.test(labelOf(el))) return true;
  const isElsewhere = (node) => !holds(node, field) && (node.matches("nav, aside, pre") || isNamed(node, TOOL_AREA));
  return lineage(el, document.body).some(isElsewhere) || Boolean(field?.isConnected && areSideBySide(el, field));
}

// The buttons that come with one turn's reply.
class Offer {
  // `standing` are those that the bot offered before. A page may use the same elements again.
  constructor(standing) {
    this.before = new Map(pressables().map((el) => [el, labelOf(el)]));
    this.standingKinds = new Set(standing.map(kindOf));
    this.births = new WeakMap();
    this.buttons = [];
  }

  // The labels of the buttons. Old ones count only beside a reply that is new.
  read({ echo, field, log, watch, isOld }, parts, earlyTick) {
    const order = new Map(allElements().map((el, index) => [el, index]));
    const follows = (el, other) => order.get(el) > order.get(other);
    const isNewestFirst = Boolean(echo && parts.length && follows(echo.el, parts[0]));
    const anchor = echo?.el ?? parts[0];
    const isAmongOldMessages = (el) => anchor && (!log || holds(log, el)) && follows(el, anchor) === isNewestFirst;
    const oldLabels = new Set(this.before.values());
    const birth = (el) => this.birthOf(el, watch.changes.tick);
    const isInEchosBox = (box) => !isOld(box) && !parts.some((part) => holds(box, part));
    const cameWithEcho = (el) => echo && birth(el) <= echo.born && isInEchosBox(commonAncestor(el, echo.el));
    const isUsers = (el) => holds(el, echo?.el) || cameWithEcho(el) || roleIn(lineage(el).filter((node) => !isOld(node))) === "user";
    const isRedrawn = (el) => oldLabels.has(labelOf(el)) && isAmongOldMessages(el);
    const shown = pressables().filter((el) => !isPagesOwn(el, field) && !isUsers(el) && !isRedrawn(el) && !parts.some((part) => holds(el, part)));
    const fresh = shown.filter((el) => this.before.get(el) !== labelOf(el) && birth(el) > earlyTick);
    const kinds = new Set([...this.standingKinds, ...fresh.map(kindOf)]);
    const staysOffered = (el) => parts.length > 0 && follows(el, parts.at(-1)) && !isNewestFirst && kinds.has(kindOf(el));
    const isBesideNew = (el) => fresh.some((other) => parentOf(other) === parentOf(el));
    this.buttons = shown.filter((el) => fresh.includes(el) || staysOffered(el) || isBesideNew(el));
    if (!parts.length && this.buttons.every((el) => isLabelled(el, RETRY))) this.buttons = [];
    this.hasNew = fresh.some((el) => this.buttons.includes(el));
    return this.buttons.map(labelOf);
  }

  birthOf(el, tick) {
    if (this.births.get(el)?.label !== labelOf(el)) this.births.set(el, { label: labelOf(el), tick });
    return this.births.get(el).tick;
  }
}

// What can be pressed now, the likeliest first: the last reply's buttons, and then the latest on the page.
function buttonsToPress(offered = []) {
  const all = pressables().toReversed();
  return [...offered.filter((el) => all.includes(el)), ...all.filter((el) => !offered.includes(el))];
}

// The page's fields for a file, the nearest to the chat's input first. They are mostly hidden behind a button.
function fileInputs(field) {
  const isOtherForm = (el) => el.form && el.form !== field.form && el.form.querySelector("[type=email], [type=tel], [type=password]");
  const depth = (el) => lineage(commonAncestor(el, field)).length;
  return allElements().filter((el) => el.matches("input[type=file]:enabled") && !isOtherForm(el)).sort((a, b) => depth(b) - depth(a));
}

// The button, or the entry of an open menu, that asks for a file.
function findAttachButton(field) {
  const buttons = visible(`${BUTTONS}, [role=menuitem]`).filter((el) => !isDisabled(el) && suggests(el, ATTACH) && gap(el, field) < 400);
  return best(buttons, (el) => [!el.matches("[role=menuitem]"), gap(el, field)]);
}
