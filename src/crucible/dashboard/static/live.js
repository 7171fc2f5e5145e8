// On a phone a cell is shown under its column's heading.
function labelCells() {
  for (const table of document.querySelectorAll("table")) {
    const headings = [...table.querySelectorAll("thead th")].map((each) => each.textContent);
    for (const cell of table.querySelectorAll("td")) {
      if (headings[cell.cellIndex]) cell.dataset.label = headings[cell.cellIndex];
    }
  }
}
labelCells();

// A page that the browser kept for Back would show stale controls.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// Swap in a page's new content, and keep what the reader had focused, ticked or opened.
function swap(main, fresh) {
  const name = (each) => [each.tagName, each.getAttribute("href"), each.value, each.matches("button, summary") && each.textContent].join();
  const controls = (root) => [...root.querySelectorAll("a, input, button, summary")];
  const before = new Map(controls(main).map((each) => [name(each), each]));
  const focused = main.contains(document.activeElement) && name(document.activeElement);
  const opened = [...main.querySelectorAll("details")].map((each) => each.open);
  main.replaceWith(fresh);
  fresh.querySelectorAll("details").forEach((each, at) => (each.open = opened[at] ?? each.open));
  for (const each of controls(fresh)) {
    if (before.get(name(each))?.checked) each.checked = true;
    if (name(each) === focused) each.focus({ preventScroll: true });
  }
  labelCells();
}

// While a run goes, fetch its page again.
let last = "";
async function refresh() {
  const main = document.querySelector("main");
  if (!("live" in main.dataset)) return;
  try {
    const response = await fetch(location.href);
    const text = await response.text();
    if (response.ok && text !== last) {
      last = text;
      swap(main, new DOMParser().parseFromString(text, "text/html").querySelector("main"));
    }
  } finally {
    setTimeout(refresh, 1500);
  }
}
setTimeout(refresh, 1500);
