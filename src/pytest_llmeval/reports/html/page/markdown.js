// Show the Markdown that chatbots write: lists, tables, headings, quotes, code and emphasis.
// Only formatting signs are hidden. HTML stays text, and a link or an image is shown as its label and its address.

const LONGEST_FORMATTED = 100_000;
const DEEPEST_NESTING = 8;

const FENCE = /^ *(`{3,}(?!.*`)|~{3,})/;
const HEADING = /^#{1,6} +(?=\S)/;
const RULE = /^ *(-{3,}|\*{3,}|_{3,}) *$/;
const QUOTE = /^ *>( |$)/;
const ITEM = /^(?<indent> *)(?:[-*+]|(?<number>\d{1,9})[.)]) +(?=\S)/;
const INLINE = new RegExp(
  [
    /\\(?<escaped>[*_`|])/,
    /(?<!`)(?<ticks>`{1,3})(?<literal>[^`\n]+)\k<ticks>(?!`)/,
    /(?<image>!?)\[(?<label>[^[\]\n]*)\]\((?<address>https?:\/\/[^\s()]{1,2000})\)/,
    /https?:\/\/\S+/, // the signs in an address are no emphasis
    // Not inside a word or a number, so that 2*3*4 and snake_case_names keep their signs.
    /(?<![\w*])(?<sign>\*{1,3}|_{1,3}|~~)(?=[^\s*_])(?<stressed>.{1,1000}?)(?<=[^\s*\\])\k<sign>(?![\w*])/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

function emphasis(sign, content) {
  if (sign === "~~") return el("s", content);
  return sign.length === 1 ? el("em", content) : el("strong", sign.length === 3 ? el("em", content) : content);
}

function inlinePart({ 0: whole, groups: { escaped, literal, image, label, address, sign, stressed } }) {
  if (literal) return el("code", literal);
  if (address) return [image && "Image: ", inline(label), el("span.address", ` (${address})`)];
  return sign ? emphasis(sign, inline(stressed)) : (escaped ?? whole);
}

function inline(words) {
  const parts = [];
  let end = 0;
  for (const match of words.matchAll(INLINE)) {
    parts.push(words.slice(end, match.index), inlinePart(match));
    end = match.index + match[0].length;
  }
  return [parts, words.slice(end)];
}

// Return the index of the first line from `start` on that does not belong to a block.
function endOf(lines, start, belongs) {
  let end = start;
  while (end < lines.length && belongs(lines[end], end)) end++;
  return end;
}

const isBlank = (line) => line.trim() === "";
const indentOf = (line) => line.search(/[^ ]|$/);

// Each reader takes the lines and an index, and returns a node with the index of the line after it.

function readCode(lines, at) {
  const [, fence] = lines[at].match(FENCE);
  const isClosing = (line) => line.trim().startsWith(fence) && !line.trim().replaceAll(fence[0], "");
  const end = endOf(lines, at + 1, (line) => !isClosing(line));
  const language = lines[at].trim().slice(fence.length);
  return [
    el("pre", language && el("small", `${language}\n`), el("code", lines.slice(at + 1, end).join("\n"))),
    end + 1,
  ];
}

function readQuote(lines, at, depth) {
  const end = endOf(lines, at, (line) => QUOTE.test(line));
  const quoted = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [el("blockquote", blocks(quoted, depth + 1)), end];
}

// Each item keeps the number that the bot gave it, also where that is wrong.
function readList(lines, at, depth) {
  const isNumbered = (item) => item.groups.number !== undefined;
  let item = lines[at].match(ITEM);
  const isOrdered = isNumbered(item);
  const list = el(isOrdered ? "ol" : "ul");
  for (; item && isNumbered(item) === isOrdered; item = lines[at]?.match(ITEM)) {
    const [marker, { indent, number }] = [item[0], item.groups];
    const end = endOf(lines, at + 1, (line) => isBlank(line) || indentOf(line) >= indent.length + 2);
    const rest = lines.slice(at + 1, end).map((line) => line.slice(Math.min(indentOf(line), marker.length)));
    list.append(el("li", { value: number }, blocks([lines[at].slice(marker.length), ...rest], depth + 1)));
    at = end;
  }
  return [list, at];
}

const cellsOf = (line) =>
  line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim());

const startsTable = (line, next = "") =>
  line.includes("|") && next.includes("|") && cellsOf(next).every((cell) => /^:?-+:?$/.test(cell));

// It is made of `div`s, so that the styles of the page's own tables, which may stand around it, do not reach it.
function readTable(lines, at) {
  function row(line, role) {
    const cells = cellsOf(line).map((cell) => el("div", { role }, inline(cell)));
    return el("div", { role: "row" }, cells);
  }
  const end = endOf(lines, at + 2, (line) => line.includes("|"));
  const body = lines.slice(at + 2, end).map((line) => row(line, "cell"));
  return [el("div.wide", el("div", { role: "table" }, row(lines[at], "columnheader"), body)), end];
}

const readHeading = (lines, at) => [el("p", el("strong", inline(lines[at].replace(HEADING, "")))), at + 1];
const readRule = (lines, at) => [el("hr"), at + 1];

function readParagraph(lines, at, depth) {
  const end = endOf(lines, at + 1, (line, index) => !isBlank(line) && !readerFor(line, lines[index + 1], depth));
  return [el("p", inline(lines.slice(at, end).join("\n"))), end];
}

// Return the reader of the block that a line starts, or null for ordinary text.
function readerFor(line, next, depth) {
  if (depth > DEEPEST_NESTING) return null;
  if (FENCE.test(line)) return readCode;
  if (HEADING.test(line)) return readHeading;
  if (RULE.test(line)) return readRule;
  if (QUOTE.test(line)) return readQuote;
  if (ITEM.test(line)) return readList;
  return startsTable(line, next) ? readTable : null;
}

function blocks(lines, depth) {
  const nodes = [];
  for (let at = endOf(lines, 0, isBlank); at < lines.length;) {
    const [node, end] = (readerFor(lines[at], lines[at + 1], depth) ?? readParagraph)(lines, at, depth);
    nodes.push(node);
    at = endOf(lines, end, isBlank);
  }
  return nodes;
}

// Draw a reply. One that has no Markdown, or that looks like JSON, is drawn exactly as it is.
function formatted(source) {
  if (source.length > LONGEST_FORMATTED || /^\s*(\{|\[\s*["{[])/.test(source)) return prose(source);
  const lines = source.split(/\r?\n/).map((line) => line.replace(/^\t+/, (tabs) => "    ".repeat(tabs.length)));
  const node = el("div.text.markdown", { dir: "auto" }, blocks(lines, 0));
  return node.querySelector(":not(p)") ? node : prose(source);
}
