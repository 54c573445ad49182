// A message's text, without the furniture around it.

const PROSE = "p, ul, ol, li, h1, h2, h3, h4, h5, h6, pre, blockquote, table, thead, tbody, tr, td, th, dl, dt, dd";
const CONTROLS = `button, select, textarea, input, summary, nav, [role=button], [role=tab], [role=toolbar], [role=tooltip], [role=menu], [contenteditable]:not([contenteditable=false])`;
const LABEL_NAME = /(^| )(time|timestamp|ts|date|avatar|author|sender|speaker|who|name|username|role|label|meta|metadata|badge|status|header|footer)$/;
const SECTION_NAME =
  /(^| )(suggest(ion|ed)s?|chips?|follow ?ups?|related|quick replies|sources|cit(e|ation)s?|references|refs|toolbar|actions|feedback|disclaimer|reasoning|thoughts?|think(ing)?)( (list|box|block|panel|group|row|container|content|text|questions))?$/;
const SECTION_TITLE = /think|thought|reason|source|reference|step|思考|推理|[来來]源|[参參]考/i;
const LINKS_TITLE = /^((related|suggested|follow-?ups?)( (questions|follow-?ups|searches))?|(people|you might) also ask|相[关關]([问問][题題])?|猜你想[问問])[:：]?$/i;
const FOLD = /^((show|read|see) (more|less)|展[开開](全[文部])?|收起)\W*$/i;
const DISCLAIMER = /AI ?生成|[仅僅]供[参參]考|AI.generated|generated (by|with) AI|(can|may) (make mistakes|be (inaccurate|incorrect))/i;
const SPEAKER = /^[^\p{L}\p{N}]*(you|me|user|human|(ai |virtual )?assistant|(chat)?bot|ai|agent|我|你|您|用[户戶]|助[手理]|[机機]器人)?[^\p{L}\p{N}]*$/iu;
const CLOCK = String.raw`(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4},?[ T]?)?(today,? (at )?|[上下]午 ?)?\d{1,2}:\d\d(:\d\d)?(\.\d+)?Z?\s?([ap]\.?m\.?)?`;
const STAMP = new RegExp(
  String.raw`^(\p{L}+ ?[·•|,-] ?)?[[(]?(${CLOCK}|just now|now|today|[刚剛]{2}|\d+ ?\w+ ago|sent|delivered|seen|copied!?|\d+ ?/ ?\d+|(\w+ (for|in) )?[\d.]+ ?(m?s|seconds?|tokens|sources|messages( left| remaining)?))[\])]?[ ✓✔]*$`,
  "iu",
);
const NAME_AND_COLON = /^\s*([[(]\d\d?:\d\d[^\])\n]{0,6}[\])]\s*)?[^\s:：][^:：\n]{0,15}[:：]\s*/;

const isSpeaker = (text) => /\p{L}/u.test(text) && SPEAKER.test(text);

// Some pages wrap a whole message in a button.
const isControl = (el) => el.matches(CONTROLS) && !(el.matches("button, [role=button]") && el.querySelector("p, pre") && el.textContent.length > 100);

// A link that leads nowhere is a button.
const isFold = (el) => el.matches("button, [role=button], a:not([href]), a[href='#'], a[href^='javascript:']") && FOLD.test(el.textContent.trim());
const isShowMore = (el) => isFold(el) && !/less|收起/i.test(el.textContent);

function isCitation(el) {
  const text = el.textContent.trim();
  if (el.matches("sup")) return /^(\[\d+\]\s*)+$/.test(text) || (/^[\d,\s]+$/.test(text) && Boolean(el.querySelector("a") ?? el.closest("a")));
  return el.matches("a") && /^(\[\d{1,3}\]|\d{1,2})$/.test(text);
}

// "Related", over nothing but things to click.
function isListOfSuggestions(el) {
  const title = el.firstElementChild;
  if (!title?.nextElementSibling || !LINKS_TITLE.test(title.textContent.trim())) return false;
  return textsIn(el, isControl).every((node) => holds(title, node) || styleOf(parentOf(node)).cursor === "pointer");
}

// What "Thought for 2 seconds" has unfolded.
function isUnfoldedReasoning(el) {
  const toggle = el.previousElementSibling;
  return Boolean(toggle?.matches("[aria-expanded=true]")) && /think|thought|reason|思考|推理/i.test(toggle.textContent);
}

// Marked as a message of the bot, just as the one before it is. Gradio gives each such bubble the class "thought".
const isFurtherBubble = (el) => [el, el.previousElementSibling].every((one) => one?.firstElementChild && roleIn([one.firstElementChild]) === "bot");

// Whatever its place in a message, this is no part of what was said.
function isFurniture(el) {
  if (isControl(el) || isFold(el)) return true;
  if (el.closest("code, table")) return isCitation(el);
  if (el.matches("time")) return !el.parentElement?.matches("p, li") || STAMP.test(el.textContent) && !el.nextSibling;
  if (el.matches("details")) return SECTION_TITLE.test(el.querySelector("summary")?.textContent ?? "");
  const isShort = el.textContent.trim().length <= 60;
  const isCodeHeader = isShort && el.matches("div") && el.nextElementSibling?.matches("pre, :has(> pre, > code)") && el.querySelector("button");
  const isInSentence = [el.previousSibling, el.nextSibling].every((node) => node?.data?.trim());
  const isLabel = isShort && !isInSentence && isNamed(el, LABEL_NAME) && !el.querySelector("div > p, span > p, [class*=content]");
  return Boolean(isCodeHeader) || isLabel || isCitation(el) || (isNamed(el, SECTION_NAME) && !(isNamed(el, /^thought$/) && isFurtherBubble(el))) || isListOfSuggestions(el) || isUnfoldedReasoning(el);
}

// A name, a time or a "Thinking…" that stands, set apart, at the start or the end of a block's texts.
function edgeLabels(texts, blocks) {
  const labels = [];
  for (const ordered of [texts, texts.toReversed()]) {
    for (const [index, node] of ordered.slice(0, -1).entries()) {
      const [el, next, text] = [parentOf(node), parentOf(ordered[index + 1]), squeezed(node.data)];
      if (el === next || holds(el, next) || el.closest("pre, code, table, li li") || labels.includes(ordered[index + 1])) break;
      const looks = (one) => [fontSize(one), styleOf(one).color, styleOf(one).opacity].join();
      const isStyled = !el.matches("a, strong, em, b, i") && (looks(el) !== looks(next) || el.matches("div, header, footer"));
      const isLead = (one) => ordered === texts && blocks.speakersAreNamed && !one.data.replace(NAME_AND_COLON, "");
      const isFirstName = isLead(node) && labels.every((label) => STAMP.test(squeezed(label.data)));
      const isName = ordered === texts && /\p{L}/u.test(text) && (SPEAKER.test(text) ? isStyled || /[:：]$/.test(text) : isFirstName);
      const isStampOfName = !index && STAMP.test(text) && ordered.length > 2 && isLead(ordered[1]);
      const isMirrored = blocks.mirrorsLabel(node) && (ordered === texts || STAMP.test(text));
      if (!isName && !isMirrored && !isStampOfName && !(isStyled && (STAMP.test(text) || isPlaceholder(text) || (fontSize(el) < fontSize(next) && DISCLAIMER.test(text))))) break;
      labels.push(node);
    }
  }
  return labels;
}

// As it reads on the page, with list markers. Only the text nodes in `kept` count.
function rendered(parts, kept) {
  let [text, breaks, marker] = ["", 0, ""];
  const write = (piece) => {
    if (breaks && text) text = text.replace(/[ \t]+$/, "").replace(/\n*$/, (had) => "\n".repeat(Math.max(breaks, had.length)));
    text += marker + piece;
    [breaks, marker] = [0, ""];
  };
  const writeText = (node) => {
    const spacing = styleOf(parentOf(node)).whiteSpaceCollapse;
    const isBlank = !node.data.trim();
    if (!kept.has(node) && (!isBlank || breaks)) return;
    if (spacing === "preserve" || spacing === "break-spaces") return write(node.data);
    const piece = node.data.replace(spacing === "preserve-breaks" ? /[ \t]+/g : /[ \t\r\n]+/g, " ");
    write(breaks || /(^|[ \n])$/.test(text) ? piece.replace(/^ /, "") : piece);
  };
  const wanted = new Set([...kept].flatMap((node) => lineage(node)));
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return writeText(node);
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    if (node.matches("br")) return void (text = text.replace(/ +$/, "") + "\n");
    if (!wanted.has(node) && (node.textContent.trim() || isUnread(node) || !node.textContent)) return;
    const formula = node.matches(".katex") && node.querySelector("annotation");
    if (formula) return write(formula.textContent);
    const isCell = node.matches("td, th");
    const isParagraph = node.matches("p, pre, table, blockquote, ul, ol, h1, h2, h3, h4, h5, h6") && !node.parentElement?.closest("li");
    let around = isParagraph ? 2 : 1;
    if (isCell || isInline(node)) around = 0;
    breaks = Math.max(breaks, around);
    const before = isCell && node.previousElementSibling;
    if (before && (wanted.has(before) || !before.textContent.trim())) marker = " | ";
    if (node.matches("li") && !parts.includes(node)) marker = markerOf(node);
    const isStruck = wanted.has(node) && styleOf(node).textDecorationLine.includes("line-through");
    if (isStruck) marker += "~~"; // as in Markdown, or a withdrawn price would read like the real one
    childrenOf(node).forEach(visit);
    if (isStruck) text += "~~";
    breaks = Math.max(breaks, around);
  };
  for (const part of parts) {
    visit(part);
    breaks = isInline(part) ? 0 : 2;
  }
  return text.trim();
}

function markerOf(item) {
  const list = item.parentElement;
  const indent = "  ".repeat(lineage(list).filter((el) => el.matches("li") && styleOf(el).listStyleType !== "none").length);
  return indent + (list.matches("ol") ? `${list.start + [...list.children].indexOf(item)}. ` : "- ");
}
