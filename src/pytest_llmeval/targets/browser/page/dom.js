// The page as a person sees it: through shadow roots, and without what is hidden.

const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
const childrenOf = (el) => el.shadowRoot?.childNodes ?? (el.assignedNodes?.().length ? el.assignedNodes() : el.childNodes);
const styleOf = (el) => getComputedStyle(el);
const fontSize = (el) => parseFloat(styleOf(el).fontSize);
const isBold = (el) => styleOf(el).fontWeight >= 600;
const isInline = (el) => /^(inline|contents|ruby|math)/.test(styleOf(el).display);
const squeezed = (text) => text.replace(/\s+/g, " ").trim();

// From the node upwards, stopping below `top`.
function lineage(node, top = null) {
  const line = [];
  for (; node && node !== top; node = parentOf(node)) line.push(node);
  return line;
}

const holds = (outer, inner) => lineage(inner).includes(outer);
const commonAncestor = (a, b) => lineage(a).find((node) => holds(node, b));
const outermost = (elements) => elements.filter((el) => !elements.some((other) => other !== el && holds(other, el)));

function allElements(root = document, found = []) {
  for (const el of root.querySelectorAll("*")) {
    found.push(el);
    if (el.shadowRoot) allElements(el.shadowRoot, found);
  }
  return found;
}

function focused() {
  let el = document.activeElement;
  while (el?.shadowRoot?.activeElement) el = el.shadowRoot.activeElement;
  return el;
}

function isVisible(el) {
  const box = el.getBoundingClientRect();
  return box.width > 1 && box.height > 1 && box.right > 0 && el.checkVisibility({ visibilityProperty: true });
}

function isOnTop(el) {
  el.scrollIntoView({ block: "nearest", behavior: "instant" });
  const box = el.getBoundingClientRect();
  return el.contains(el.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}

function isUnread(el) {
  if (el.matches("script, style, noscript, template, svg, head, iframe")) return true;
  const style = styleOf(el);
  if (style.display === "none" || style.visibility !== "visible") return true;
  if (/icons|symbols/i.test(style.fontFamily.split(",")[0])) return true; // an icon font spells its icon's name
  if (el.parentElement?.matches("details:not([open])") && !el.matches("summary")) return true;
  return style.position === "absolute" && (el.offsetWidth <= 1 || el.getBoundingClientRect().right < 0);
}

// The visible text nodes, in reading order. `skip` leaves out an element and all that is in it.
function textsIn(el, skip = () => false, found = []) {
  for (const node of childrenOf(el)) {
    if (node.nodeType === Node.TEXT_NODE && node.data.trim()) found.push(node);
    else if (node.nodeType === Node.ELEMENT_NODE && !isUnread(node) && !skip(node)) textsIn(node, skip, found);
  }
  return found;
}

const textOf = (el) => squeezed(textsIn(el).map((node) => node.data).join(""));
const inWords = (name) => name.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[^\p{L}\p{N}]+/gu, " ").trim().toLowerCase();

// What the page's author called the element, each name as words: "msgTime" and "msg-time" are "msg time".
function namesOf(el) {
  const names = [...el.classList, el.id, el.getAttribute("data-testid"), el.localName.includes("-") && el.localName];
  const isUtility = /[:[/]|^(has|with|no|show|hide|mode|text|bg|border|ring|cursor|user-select)[-_]/;
  return names.filter((name) => typeof name === "string" && name && !isUtility.test(name)).map(inWords);
}

const isNamed = (el, pattern) => namesOf(el).some((name) => pattern.test(name));

// Two columns of the page, such as a sidebar and the chat.
function areSideBySide(a, b) {
  const top = commonAncestor(a, b);
  const [p, q] = [a, b].map((el) => lineage(el, top).findLast((node) => isVisible(node))?.getBoundingClientRect());
  return Boolean(p && q) && (p.right <= q.left + 1 || q.right <= p.left + 1) && p.top < q.bottom && q.top < p.bottom;
}

// Letters and digits alone, which Markdown rendering leaves as they are.
function letters(text) {
  return text.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

// The entry with the lowest rank, where a rank is a list that is compared from the left.
function best(entries, rank) {
  const order = (a, b) => a.rank.map((value, index) => value - b.rank[index]).find(Boolean) ?? 0;
  return entries.map((entry) => ({ entry, rank: rank(entry) })).sort(order)[0]?.entry ?? null;
}

// A short selector, for a message that asks the user to choose.
function selectorOf(el) {
  const own = (node) => {
    const id = node.getAttribute("data-testid");
    const classes = [...node.classList].filter((name) => /^[a-z][a-z_-]*\d?$/i.test(name)).slice(0, 2);
    if (id) return `[data-testid=${id}]`;
    return /^\D+$/.test(node.id) ? `#${node.id}` : [node.localName, ...classes].join(".");
  };
  return /[[#.]/.test(own(el)) || !parentOf(el) ? own(el) : `${own(parentOf(el))} > ${own(el)}`;
}

// Selectors for elements that may look alike, each with a class that tells it from the others.
function distinctSelectors(elements) {
  const selectors = elements.map(selectorOf);
  const classesAround = (el) => lineage(el, document.body).flatMap((node) => [...node.classList]).filter((name) => /^[a-z][\w-]*$/i.test(name));
  return elements.map((el, index) => {
    const twins = elements.filter((other, place) => other !== el && selectors[place] === selectors[index]);
    const own = twins.length && classesAround(el).find((name) => twins.every((twin) => !classesAround(twin).includes(name)));
    if (!own) return selectors[index];
    return el.classList.contains(own) ? `${selectors[index]}.${own}` : `.${own} ${selectors[index]}`;
  });
}
