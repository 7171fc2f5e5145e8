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

const workload = document.querySelector("#workload");
setInterval(async () => {
  const response = await fetch(workload.dataset.source);
  if (response.ok) workload.innerHTML = await response.text();
}, 3000);
