// What the screen keeps short, and paper needs whole: folds, long lists, and parts that print in another form.

// For each such node, a function that makes it whole and returns the function that undoes that.
const unfolders = new WeakMap();
const STILL_FOLDED = "details:not([open]), button.more:not([hidden]), .for-screen:not([hidden])";

// Its content is built when it is first opened.
function folded(summary, build, isOpen = false) {
  const node = el("details", el("summary", summary));
  const fill = () => node.childElementCount === 1 && node.append(el("div.fold", build()));
  function open() {
    node.open = true;
    fill();
    return () => (node.open = false);
  }
  node.addEventListener("toggle", fill);
  unfolders.set(node, open);
  if (isOpen) open();
  return node;
}

// Fills `parent` a page at a time, which is what keeps a large report quick.
// Returns the button for the next page, and `reveal`, which gives an item's node however far down it is.
function paged(parent, items, draw, first, step = 100) {
  const nodes = [];
  const button = el("button.more", { onclick: showNext });
  function show(size) {
    for (const node of nodes.splice(size)) node.remove();
    for (const item of items.slice(nodes.length, size)) nodes.push(parent.appendChild(draw(item)));
    const left = items.length - nodes.length;
    button.hidden = !left;
    button.textContent = left > step ? `Show ${step} more of ${count(left)}` : `Show ${left} more`;
  }
  function showNext() {
    const before = nodes.length;
    show(before + step);
    nodes[before].querySelector("button, summary, a")?.focus();
  }
  function reveal(index) {
    show(Math.max(nodes.length, index + 1));
    return nodes[index];
  }
  unfolders.set(button, () => {
    const before = nodes.length;
    show(items.length);
    return () => show(before);
  });
  show(first);
  return { button, reveal };
}

function pagedList(selector, items, draw, first) {
  const list = el(selector);
  return [list, paged(list, items, draw, first).button];
}

// `content` on the screen, and what `build` returns on paper.
function printedAs(build, ...content) {
  const node = el("div.for-screen", content);
  unfolders.set(node, () => {
    const printed = el("div", build());
    node.hidden = true;
    node.after(printed);
    return () => {
      node.hidden = false;
      printed.remove();
    };
  });
  return node;
}

// Returns the function that folds it all again. What one unfolds may hold more folds.
function unfoldAll(root) {
  const undoers = [];
  const stillFolded = () => [...root.querySelectorAll(STILL_FOLDED)].filter(isPrinted);
  for (let nodes = stillFolded(); nodes.length; nodes = stillFolded()) {
    for (const node of nodes) if (isPrinted(node)) undoers.push(unfolders.get(node)());
  }
  return () => undoers.reverse().forEach((undo) => undo());
}

// Unfold all that holds something wanted, and leave the rest folded.
function unfoldWhere(root, isWanted) {
  const folds = [];
  const stillFolded = () => root.querySelectorAll("details:not([open]), button.more:not([hidden])");
  for (let nodes = stillFolded(); nodes.length; nodes = stillFolded()) {
    for (const node of nodes) folds.push([node, unfolders.get(node)()]);
  }
  // A list's button stands right after the list.
  const unwanted = folds.filter(([node]) => !isWanted(node.matches("details") ? node : node.previousSibling));
  for (const [, foldAgain] of unwanted) foldAgain();
}

const isPrinted = (node) => !node.closest("[hidden]");
