// While a run goes, fetch its page again and swap in whatever has changed.
let last = "";
async function refresh() {
  const main = document.querySelector("main");
  if (!("live" in main.dataset)) return;
  try {
    const response = await fetch(location.href);
    const text = await response.text();
    const busy = main.querySelector(":focus, input:checked, details[open]");
    if (response.ok && text !== last && !busy) {
      last = text;
      main.replaceWith(new DOMParser().parseFromString(text, "text/html").querySelector("main"));
    }
  } finally {
    setTimeout(refresh, 1500);
  }
}
setTimeout(refresh, 1500);
