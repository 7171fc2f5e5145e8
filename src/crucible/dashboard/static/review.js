// One key for each action, and a workload that follows the other reviewers' work too.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = [...document.querySelectorAll("[data-key]")].find((c) => c.dataset.key === event.key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea")) control.focus();
  else control.click();
});

// A key that is pressed twice must reach neither this item again, nor the next one unseen.
let sent = false;
document.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
});
setTimeout(() => document.querySelectorAll("button[data-key]").forEach((b) => (b.disabled = false)), 600);

const verdict = document.querySelector("#item")?.dataset.verdict;
if (verdict) {
  // The address names the item, so that Back and a reload return to this one.
  const address = new URL(location);
  address.searchParams.set("verdict", verdict);
  history.replaceState(null, "", address);
  for (const field of document.querySelectorAll("#item textarea")) {
    const key = field.name === "note" ? `note ${verdict}` : field.name;
    field.value = sessionStorage.getItem(key) ?? field.value;
    field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  }
}

const workload = document.querySelector("#workload");
const debating = document.querySelector("#debating");
setInterval(async () => {
  if (sent) return;
  const response = await fetch(workload.dataset.source);
  if (!response.ok) return;
  workload.innerHTML = await response.text();
  const typing = document.activeElement.matches("textarea");
  if (debating && !typing && !sent && response.headers.get("Crucible-Debating") === "0") location.reload();
}, debating ? 700 : 3000);
