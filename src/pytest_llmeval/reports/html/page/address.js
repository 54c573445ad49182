// The address holds the view and the open case, so both can be shared.
// An open case has an entry of its own in the history, so that Back closes it.

const addressOf = (view) => `#${new URLSearchParams(view)}`;

// Going back takes a moment. Until it is done, the history must not be written to.
let isGoingBack = false;

function keepInAddress() {
  if (isGoingBack) return;
  const list = addressOf(currentView());
  const isCaseEntry = history.state === "case";
  try {
    if (opened) {
      const address = addressOf({ ...currentView(), case: nameInAddress(opened.row) });
      if (!isCaseEntry) {
        history.replaceState(null, "", list);
        history.pushState("case", "", address);
      } else history.replaceState("case", "", address);
    } else if (isCaseEntry) {
      isGoingBack = true;
      history.back();
    } else history.replaceState(null, "", list);
  } catch {
    // A sandboxed frame has no address to keep them in.
  }
}

function readAddress() {
  const { case: name, ...view } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const row = name && rowNamed(name);
  const unknownCase = name && !row ? [`case=${name}`] : [];
  // When Back has only closed a case, the list stays as the reader left it.
  if (addressOf(view) !== addressOf(currentView()) || unknownCase.length) {
    tellOfLeftOut([...setView(view), ...unknownCase]);
    drawGrid();
    document.getElementById("cases").scrollIntoView();
  }
  if (!row) closeCase();
  else if (gridList.rows.includes(row)) openCase(row, gridList);
  else openCase(row, { rows: [row], columns: everyColumn, reveal: () => null });
}

function followAddress() {
  history.scrollRestoration = "manual";
  readAddress();
  addEventListener("popstate", () => {
    if (!isGoingBack) return readAddress();
    isGoingBack = false;
    keepInAddress();
  });
}
