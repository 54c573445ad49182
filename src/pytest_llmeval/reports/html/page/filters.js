// The search and the filters. A view is their values by key, such as {outcome: "fail", tag: "policy"}.
// A filter has a `key`, a `label`, `options` as [value, words], the words for `everything`, and a test:
// `holds(result, value, view)`.

const controls = new Map();
const gridCount = el("span.muted", { role: "status" });
const clearButton = el("button.link", { onclick: () => showOnly({}) }, "Clear filters");
const leftOutNotice = el("p.notice", { role: "alert", hidden: "" });

// For a tag, a sheet's column or the cause of an error, whose groups list their results by index.
function groupFilter({ key, label, everything, groups }) {
  const members = new Map(groups.map((group) => [group.name, new Set(group.results)]));
  const names = [...members.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const options = names.map((name) => [name, excerpt(name, 80)]);
  return { key, label, everything, options, holds: (result, name) => members.get(name).has(result.index) };
}

function choice({ label, everything, options, isPointless = options.length === 0 }) {
  const all = [["", everything], ...options].map(([value, words]) => el("option", { value }, words));
  return el("select", { "aria-label": label, onchange: applyFilters, hidden: isPointless }, all);
}

function filterBar() {
  const search = {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search prompts, replies and more",
    oninput: applyFilters,
  };
  controls.set("search", el("input", search));
  for (const filter of page.filters) controls.set(filter.key, choice(filter));
  const bar = el("div.filters", { role: "search" }, [...controls.values()], gridCount, clearButton);
  // The grid's header sticks just below it, however many lines it takes.
  new ResizeObserver(() => bar.parentNode.style.setProperty("--filters", `${bar.offsetHeight}px`)).observe(bar);
  return [bar, leftOutNotice];
}

function currentView() {
  const values = [...controls].map(([key, control]) => [key, control.value]);
  return Object.fromEntries(values.filter(([, value]) => value));
}

function viewInWords(view) {
  const chosen = page.filters.filter(({ key }) => view[key]);
  const words = chosen.map(({ key, label }) => `${label}: ${controls.get(key).selectedOptions[0].text}`);
  return dotted(view.search && `Search: ${view.search}`, ...words);
}

// Return a function that tells whether a result is in the view.
function matcher(view) {
  const words = searchWords(view);
  const chosen = page.filters.filter(({ key }) => view[key]);
  const passesFilters = (result) => chosen.every(({ key, holds }) => holds(result, view[key], view));
  return (result) => result && passesFilters(result) && mentions(result, words);
}

// Returns what this page has no filter or no option for, as `key=value`.
function setView(view) {
  for (const [key, control] of controls) {
    control.value = view[key] ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
  const refused = Object.entries(view).filter(([key, value]) => controls.get(key)?.value !== value);
  return refused.map(([key, value]) => `${key}=${value}`);
}

function tellOfLeftOut(parts) {
  leftOutNotice.hidden = parts.length === 0;
  const words = `The link asks for ${parts.join(" and ")}, which this page does not have. That part of the link is ignored.`;
  leftOutNotice.textContent = parts.length ? printable(words) : "";
}

function applyFilters() {
  tellOfLeftOut([]);
  drawGrid();
  keepInAddress();
}

function goToCases() {
  gridBox.querySelector("button")?.focus({ preventScroll: true });
  document.getElementById("cases").scrollIntoView();
}

function showOnly(view) {
  closeCase();
  setView(view);
  applyFilters();
  goToCases();
}

function viewLink(view, ...content) {
  function onclick(event) {
    event.stopPropagation(); // in a row of the grid, it does not open the case
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    showOnly(view);
  }
  return el("a", { href: addressOf(view), onclick }, content);
}

const tagLinks = (row) => tagsOf(row).map((tag) => [" · ", viewLink({ tag }, tag)]);
