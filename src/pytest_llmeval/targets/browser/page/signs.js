// What a page shows while it works, and when it has failed.

const STOP = /^(stop|abort|interrupt)( (generat|respon|stream|answer|task|repl|output)\w*)?$|^cancel (generat|respon)|^[停中终終]止/;
const WORKING = /(^| )(streaming|generating|running|responding)$/;
const BUSY = /(^| )busy$/;
const CURSOR_NAME = /(^| )(cursor|caret|stream(ing)? (dot|indicator))$/;
const WAITING = /(^| )(typing|loading|loader|spinner|spin|pending|dots|blink\w*|animate (pulse|bounce))( indicator)?$/;
const DOING = "thinking|typing|loading|searching|generating|working|processing|reasoning|researching|analy[sz]ing|writing|reading";
const BARE_PLACEHOLDER = new RegExp(`^\\P{L}*((\\S+ ){1,2}is )?(${DOING}|please wait|(正在)?(思考|生成|搜[索尋]|[输輸]入)中?)\\P{L}*$`, "iu");
const LIVE_PLACEHOLDER = new RegExp(
  `^[.…·•●\\s]+$|^\\P{L}*((\\S+ ){1,2}is )?(${DOING}|(look|check|fetch|gett|connect|prepar)\\w*ing|please wait|(one|just a) (moment|sec)|正在|[请請]稍|.{2,4}中)[^.!?。]{0,50}(…|\\.\\.\\.?)[\\s\\d()s]*$`,
  "iu",
);
const CURSOR = /[▌▋▍▊█▏]\s*$/;
const ERROR_NAME = /(^| )(error|err|exception|danger|failed|failure)($| (?!boundary))/;
const ERROR_WORDS = /error|fail|went wrong|try again|unavailable|limit|too many|interrupted|(connection|network) lost|disconnected|[错錯][误誤]|失[败敗]|重[试試]/i;
const TOAST_NAME = /(^| )(toast|snackbar|notification|banner)( |$)/;

// The kinds of sign. Only the first is sure to last as long as the reply:
//   stop     a stop button, or the whole chat marked as running
//   busy     any other mark of work. A page may drop it at the first word
//   cursor   stands at the end of a growing text
//   waiting  typing dots or a spinner, which say nothing about the end
// The watch adds "lock" and "button", for an input and a send button that are disabled.
function signOf(el, field) {
  const states = [...el.attributes].filter(({ name }) => name.startsWith("data-")).map(stateIn);
  const isMarked = (pattern) => isNamed(el, pattern) || states.some((state) => pattern.test(state));
  const isButton = el.matches(BUTTONS);
  if (isButton && !isDisabled(el) && isStopButton(el)) return "stop";
  if (isMarked(WORKING)) return holds(el, field) ? "stop" : "busy";
  if (isMarked(BUSY) || el.getAttribute("aria-busy") === "true") return "busy";
  if (isButton && isDisabled(el) && isWaitingButton(el, states)) return "busy";
  if (el.closest("button") && isNamed(el, /dots|caret|cursor/)) return null; // a menu's icon
  if (isNamed(el, CURSOR_NAME)) return "cursor";
  return isNamed(el, WAITING) || el.matches("progress, [role=progressbar]") ? "waiting" : null;
}

// Both data-is-streaming="true" and data-state="streaming" end in "streaming".
function stateIn({ name, value }) {
  if (value === "true") return inWords(name);
  return /stat/.test(name) ? value : "";
}

const isStopButton = (el) => isLabelled(el, STOP) || /^[■⏹◼]/.test(el.textContent.trim()) || isNamed(el, /(^| )stop( |$)/);
const isWaitingButton = (el, states) => isLabelled(el, BARE_PLACEHOLDER) || states.some((state) => WAITING.test(state));

const isSeen = (el) => el.checkVisibility({ visibilityProperty: true, opacityProperty: true });

function busySigns(field) {
  const isEmptyStatus = (el, kind) => (kind === "waiting" || kind === "cursor") && !isVisible(el);
  return allElements()
    .map((el) => ({ el, kind: signOf(el, field) }))
    .filter(({ el, kind }) => kind && isSeen(el) && !isEmptyStatus(el, kind) && !el.closest("code"))
    .map((sign) => ({ ...sign, name: selectorOf(sign.el) }));
}

const isPlaceholder = (text) => LIVE_PLACEHOLDER.test(text) || BARE_PLACEHOLDER.test(text);

function isToast(el) {
  return el.matches("[role=alert], [role=alertdialog]") || isNamed(el, TOAST_NAME) || styleOf(el).position === "fixed";
}

// A whole line, and no link or word that a site's colours pick out.
function isInRed(el) {
  const [red, green, blue] = styleOf(el).color.match(/^rgba?\((\d+), (\d+), (\d+)/)?.slice(1) ?? [];
  return red > 120 && Math.max(green, blue) < red * 0.5 && !el.matches("a, strong, b, em, h1, h2, h3, h4");
}

// A title, a list of chats or a notice may quote the prompt, or its start.
function withoutPrompt(text, prompt) {
  const [shown, sent] = [squeezed(text), squeezed(prompt)];
  const isPiece = letters(sent).startsWith(letters(shown)) || prompt.split("\n").map(squeezed).includes(shown);
  return isPiece ? "" : shown.replace(sent, "");
}

// The element that shows this text as an error, if there is one below `top`.
function errorAround(node, top, prompt) {
  const line = lineage(parentOf(node), top);
  if (line.some((el) => el.matches("code, .katex-error"))) return null;
  const isMarked = (el) => isNamed(el, ERROR_NAME) || ["status", "state", "type", "role"].some((key) => el.dataset?.[key] === "error");
  const marked = line.find(isMarked);
  if (marked || !ERROR_WORDS.test(withoutPrompt(node.data, prompt))) return marked;
  return line.find(isToast) ?? line.slice(0, 1).find(isInRed);
}
