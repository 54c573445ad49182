// Building blocks. Every string reaches the page through `el`, as a text node: nothing is ever parsed as markup.

// The same characters as core.text.printable. With the `u` flag, only a lone surrogate matches its range.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202d\u202e]/gu;
const SIGNS = { PASS: "✓", FAIL: "✕", NEEDS_REVIEW: "?", ERROR: "!", RECORDED: "●", SKIPPED: "–" };

function printable(text) {
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

// el("td.number", {scope: "row", onclick}, ...children). The attributes are optional, and empty children are dropped.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(printable(String(child)));
  }
  return node;
}

function textNodes(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

const count = (number) => number.toLocaleString("en-US");
const plural = (number, noun, nouns = `${noun}s`) => `${count(number)} ${number === 1 ? noun : nouns}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const seconds = (ms) => (ms == null ? "" : `${(ms / 1000).toFixed(2)} s`);
const twoPlaces = (number) => number.toFixed(2);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function chunks(items, size) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}

function excerpt(text, limit) {
  return text.length > limit ? `${text.slice(0, limit).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

// Our messages put names between backticks.
const sentence = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));

const inWords = (outcome) => outcome.replace("_", " ");
// The name of an outcome in a filter.
const kindOf = (outcome) => inWords(outcome).toLowerCase();
const sign = (outcome) => el("span.sign", { "aria-hidden": "true" }, SIGNS[outcome]);
const badge = (outcome, words = inWords(outcome)) => el(`span.badge.${outcome.toLowerCase()}`, sign(outcome), words);
const chip = (words, tone = "plain") => el(`span.chip.${tone}`, words);
const prose = (text) => el("div.text", { dir: "auto" }, text === "" ? el("i.muted", "(empty)") : text);
const code = (content) => el("code.text", content);
const labelled = (label, ...content) => el("div.labelled", el("div.label", label), content);
const headerRow = (...names) =>
  el(
    "thead",
    el(
      "tr",
      names.map((name) => el("th", { scope: "col" }, name)),
    ),
  );
const rowHeader = (...content) => el("th", { scope: "row" }, content);
const scroller = (label, table) => el("div.scroller", { role: "group", "aria-label": label }, table);

function section(id, title, note, ...content) {
  return el("section", { id }, el("header", el("h2", title), note && el("p.muted", note)), content);
}
