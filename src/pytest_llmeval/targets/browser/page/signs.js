// What a page shows while it works, and when it has failed.

const STOP = /^(stop|abort|interrupt)( (generat|respon|stream|answer|task|repl|output)\w*)?$|^cancel (generat|respon)|^[停中终終]止/;
const WORKING = /(^| )(streaming|generating|running|busy|responding)$/;
const WAITING = /(^| )(typing|loading|loader|spinner|spin|pending|dots|cursor|caret|blink\w*|animate (pulse|bounce))( indicator)?$/;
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

// A "strong" sign lasts as long as the reply. A "weak" one, such as typing dots, may go at the first word.
function signOf(el) {
  if (el.getAttribute("aria-busy") === "true") return "strong";
  for (const { name, value } of el.attributes) {
    const isState = name.startsWith("data-") && (value === "true" ? WORKING.test(inWords(name)) : /stat/.test(name) && WORKING.test(value));
    if (isState) return "strong";
  }
  if (el.matches(BUTTONS)) {
    const isStop = isLabelled(el, STOP) || /^[■⏹◼]/.test(el.textContent.trim()) || isNamed(el, /(^| )stop( |$)/);
    if (isStop && !isDisabled(el)) return "strong";
  }
  if (isNamed(el, WORKING)) return "strong";
  if (el.closest("button") && isNamed(el, /dots|caret|cursor/)) return null; // a menu's icon
  return isNamed(el, WAITING) || el.matches("progress, [role=progressbar]") ? "weak" : null;
}

function busySigns() {
  const isSeen = (el) => el.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  const isEmptyStatus = (el, kind) => kind === "weak" && !isVisible(el);
  return allElements()
    .map((el) => ({ el, kind: signOf(el) }))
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

// The element that shows this text as an error, if there is one below `top`.
function errorAround(node, top) {
  const line = lineage(parentOf(node), top);
  if (line.some((el) => el.matches("code, .katex-error"))) return null;
  const isMarked = (el) => isNamed(el, ERROR_NAME) || ["status", "state", "type", "role"].some((key) => el.dataset?.[key] === "error");
  const marked = line.find(isMarked);
  if (marked || !ERROR_WORDS.test(node.data)) return marked;
  return line.find(isToast) ?? line.slice(0, 1).find(isInRed);
}
