// Finds the page's controls by their roles and by what they are called.

const BUTTONS = "button, a, summary, [role=button], input:is([type=submit], [type=button], [type=image]), [onclick]";
const CHOICES = `${BUTTONS}, label, option, [role=tab], [role=radio], [role=switch], [role=option], [role^=menuitem]`;
const FIELDS = "textarea, input:not([type]), input:is([type=text], [type=search]), [contenteditable], [role=textbox]";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog]";

const FOR_CHAT = /message|\bmsg|\bask|chat|prompt|question|compos|\btype|\bsay|reply|[输輸]入|[问問]|消息|訊息|メッセージ/i;
const NOT_FOR_CHAT = /search|filter|e ?mail|name|phone|\bkey\b|system|feedback|subscri|newsletter|^\S+@\S+\.\w+$|\bcode\b|\buser$|搜[索尋]|[账帳][号號]/i;
const SEND = /\b(send|submit|ask|go|enviar|envoyer|senden|paper ?plane|arrow ?up)\b|[发發傳]送|提交|送出|送信|^[➤➔→↑▶]$/i;
const NOT_SEND = /feedback|attach|upload|file|voice|\bmic|record|clear|reset|delete|\bnew\b|stop|setting|log ?out|sign/i;
const NEW_CHAT = /^(start )?(a )?new (chat|conversation|thread|session|topic)$|^start over$|^([开開][启啟始])?新[建增的]?([对對会會][话話]|聊天)$/;
const CLEAR = /^(clear|reset|restart)( (the )?(chat|conversation))?$|^清[空除]([对對][话話])?$/;
const OPEN_CHAT = /^(open|start|launch|toggle|show)( \S+){0,2} (chat\w*|messenger|assistant|conversation)( (window|widget))?$|^(live )?chat( now| with \S+)?$|^ask ai$|在[线線]客服/;
const LAUNCHER_NAME = /launcher( button)?$|^((open|live|ai|support|floating) )?chat(bot| widget)? (toggle|button|bubble|btn|icon|fab)$/;
const DISMISS = /^(got it|close|dismiss|skip|get started|我?知道了)$/; // not "I agree", which is the user's to say
const CONFIRM = /^(confirm|ok|yes|continue|[确確][定认認])$/;
const LOG_IN = /\b(log|sign)[ -]?(in|on)\b|登[录入錄]|ログイン|verify you are|captcha/i;
const COPY = /copy|clipboard|复制|複製|拷[贝貝]|コピー/i;

const isDisabled = (el) => el.matches(":disabled, [aria-disabled=true], [readonly], [contenteditable=false]");
const visible = (selector) => allElements().filter((el) => el.matches(selector) && isVisible(el));
const valueOf = (field) => field.value ?? field.innerText;

// What a person or a screen reader would call it.
function labelsOf(el) {
  const attributes = ["aria-label", "title", "placeholder", "data-placeholder", "aria-placeholder"];
  const own = el.matches(FIELDS) ? [...(el.labels ?? [])].map((label) => label.textContent) : [el.textContent, el.value];
  return [...attributes.map((name) => el.getAttribute(name)), ...own].filter((text) => text?.trim?.()).map(squeezed);
}

function cluesOf(el) {
  const icons = el.matches(FIELDS) ? [] : [...el.querySelectorAll("svg, i, img")];
  const alts = icons.map((icon) => icon.getAttribute("aria-label") ?? icon.getAttribute("alt") ?? "");
  return [...labelsOf(el), inWords(el.getAttribute("name") ?? ""), ...[el, ...icons].flatMap(namesOf), ...alts];
}

const suggests = (el, pattern) => cluesOf(el).some((clue) => clue.length < 80 && pattern.test(clue));
const isLabelled = (el, pattern) => labelsOf(el).some((label) => pattern.test(inWords(label)));

function gap(a, b) {
  const [p, q] = [a.getBoundingClientRect(), b.getBoundingClientRect()];
  return Math.hypot(Math.max(p.left - q.right, q.left - p.right, 0), Math.max(p.top - q.bottom, q.top - p.bottom, 0));
}

// The buttons that may send the field's text, the likeliest first.
function buttonsFor(field) {
  const isButton = (el) => el.matches(BUTTONS) || (styleOf(el).cursor === "pointer" && !el.matches("label, input, select"));
  const isTerse = (el) => letters(textOf(el).replace(/\b(message|question|prompt)\b/i, "")).length <= 7;
  for (const area of lineage(field).slice(1, 8)) {
    const inside = allElements(area).filter((el) => !holds(el, field) && isVisible(el) && isButton(el));
    const near = outermost(inside).filter((el) => gap(el, field) < 250 || (el.form && el.form === field.form));
    const buttons = near.filter((el) => !labelsOf(el).some((label) => NOT_SEND.test(label) || label.length > 30));
    // "Ask about the weather" is a suggestion, and would send another prompt.
    const named = buttons.filter((el) => suggests(el, SEND) && isTerse(el));
    if (named.length) return { named: best(named, (el) => [!isLabelled(el, /^(send|submit)/), gap(el, field)]) };
    if (area === lineage(field).slice(1, 8).at(-1)) {
      const plain = buttons.filter((el) => !el.matches("[aria-pressed], [aria-haspopup], a[href]") && !suggests(el, NOT_SEND) && isTerse(el));
      const rank = (el) => [-lineage(commonAncestor(el, field)).length, -el.getBoundingClientRect().right];
      return { unnamed: best(plain, rank) };
    }
  }
  return {};
}

function scoreOf(field) {
  const isForChat = suggests(field, FOR_CHAT);
  const isOther = field.type === "search" || suggests(field, NOT_FOR_CHAT);
  const isAside = lineage(field).some((el) => el.matches("nav, aside, header, [role=search]"));
  return 2 * !field.matches("input") + 3 * isForChat - 4 * isOther - 2 * isAside + 2 * Boolean(buttonsFor(field).named);
}

// A contact or newsletter form. A prompt sent there would reach a person, and its "Thank you" be judged.
function isInOtherForm(field) {
  const partOf = (el) => el.closest("form, section, aside, header, footer, main");
  const isWithField = (el) => el !== field && partOf(el) === partOf(field) && gap(el, field) < (field.form ? 300 : 100);
  const asksForAddress = (el) => el.matches("[type=email], [type=tel]") || suggests(el, /e ?mail|phone|[邮郵][箱件]|[电電][话話]/i);
  const isSignUp = (el) => field.form && el.form === field.form && gap(el, field) < 100 && isLabelled(el, /subscribe|^sign up|[订訂][阅閱]/);
  return visible("input").some((el) => isWithField(el) && asksForAddress(el)) || visible(BUTTONS).some(isSignUp);
}

// A wrapper with the role of a text box takes no text itself.
const takesText = (el) => el.matches("textarea, input") || el.isContentEditable;

// The fields that may be the chat's input, the likeliest first.
function findInputs() {
  const passwords = visible("input[type=password]");
  const isInLogin = (field) => passwords.some((password) => (password.form ? password.form === field.form : field.matches("input") && gap(password, field) < 120));
  const isBehindLogin = (field) => isLoginWall() && !isOnTop(field);
  const fields = outermost(visible(FIELDS).filter(takesText)).filter((field) => !isDisabled(field) && !isInLogin(field) && !isBehindLogin(field) && !isInOtherForm(field));
  const isWalled = asksForLogin();
  return fields
    .map((field) => ({ field, score: scoreOf(field) }))
    .filter(({ field, score }) => score >= (isWalled && !suggests(field, FOR_CHAT) ? 2 : 0))
    .sort((a, b) => b.score - a.score);
}

function asksForLogin() {
  return visible("input[type=password]").length > 0 || visible(`${BUTTONS}, h1, h2`).some((el) => isLabelled(el, LOG_IN));
}

// A login form that has taken the page over, as opposed to a link that offers one.
// A chat may be a dialog too, and its messages may speak of logging in.
function isLoginWall() {
  const isTheChat = (el) => holds(el, watch?.field) || allElements(el).some((one) => one.matches("textarea, [role=log], [contenteditable]"));
  return visible("input[type=password]").length > 0 || visible(DIALOGS).some((el) => LOG_IN.test(textOf(el)) && !isTheChat(el));
}

function findButton(kind) {
  const inDialog = (el) => lineage(el).some((node) => node.matches(DIALOGS));
  const test = {
    new: (el) => isLabelled(el, NEW_CHAT) && el.target !== "_blank",
    launcher: (el) => el.target !== "_blank" && (isLabelled(el, OPEN_CHAT) || isNamed(el, LAUNCHER_NAME) || textOf(el) === "💬" || (inDialog(el) && isLabelled(el, DISMISS))),
    clear: (el) => isLabelled(el, CLEAR),
    confirm: (el) => inDialog(el) && (isLabelled(el, CONFIRM) || isLabelled(el, NEW_CHAT)),
  }[kind];
  return best(visible(BUTTONS).filter((el) => !isDisabled(el) && test(el)), (el) => [!el.matches("button")]);
}

function findChoices(name) {
  const named = (el) => labelsOf(el).some((label) => letters(label) === letters(name));
  return outermost(allElements().filter((el) => el.matches(CHOICES) && named(el) && isShown(el)));
}

const isShown = (el) => isVisible(el.matches("option") ? (el.closest("select") ?? el) : el);

// Of a selector's matches: "text=Legal" also finds a greeting that mentions the word.
function likeliestControl(elements) {
  const shown = elements.filter(isShown);
  return best(shown, (el) => [!el.closest(`${CHOICES}, ${FIELDS}`), el.matches(FIELDS) ? 0 : el.textContent.trim().length]);
}

// A native list's option cannot be clicked. False for any other element.
function pickOption(option) {
  const list = option.matches("option") && option.closest("select");
  if (!list) return false;
  option.selected = true;
  for (const name of ["input", "change"]) list.dispatchEvent(new Event(name, { bubbles: true }));
  return true;
}

// Whether a mode's control is on, or null if it does not tell.
function isOn(el) {
  const control = el.closest(CHOICES) ?? el;
  const native = control.control ?? control;
  if (native.matches("option, input:is([type=radio], [type=checkbox])")) return native.selected ?? native.checked;
  const state = ["aria-pressed", "aria-checked", "aria-selected"].map((name) => control.getAttribute(name)).find(Boolean);
  return state ? state === "true" : isNamed(control, /(^| )(active|selected|checked|on)$/) || null;
}

// The button that copies this reply: not one for a block of code, nor another message's.
function findCopyButton(parts, others, given) {
  const isForCode = (el) => suggests(el, /code|table|link|url/i) || lineage(el).slice(0, 3).some((node) => node.matches("pre"));
  const buttons = given ?? allElements().filter((el) => el.matches(BUTTONS) && suggests(el, COPY) && !isForCode(el));
  const follows = (el, other) => other.compareDocumentPosition(el) & Node.DOCUMENT_POSITION_FOLLOWING;
  const last = parts.at(-1);
  const depth = (el, other) => lineage(commonAncestor(el, other)).length;
  const isOurs = (el) => others.every((other) => depth(el, last) > depth(el, other) || (depth(el, last) === depth(el, other) && follows(el, last) && !(follows(other, last) && follows(el, other))));
  return best(buttons.filter(isOurs), (el) => [-depth(el, last), parts.some((part) => holds(part, el) && part.querySelector("pre")), -buttons.indexOf(el)]);
}
