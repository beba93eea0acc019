// Enhancements of pages that work without a script: suggestions, shortcuts, and the loading and commit notices.

const POLL_INTERVAL_MS = 2000;
const SUGGESTION_DELAY_MS = 200;
const { address, cohort, commit } = document.body.dataset;
const loadingNotice = document.querySelector("#loading");

/** Show a notice if the warehouse has a newer commit than this page, or if the server is gone. */
async function checkCommit() {
  if (document.hidden) return;
  const response = await fetch("/commit").catch(() => null);
  document.querySelector("#disconnected").hidden = Boolean(response?.ok);
  if (response?.ok) document.querySelector("#changed").hidden = (await response.text()) === commit;
}

/** Fill the shared datalist with the completions of `input`, unless its text has changed meanwhile. */
async function updateSuggestions(input) {
  const text = input.value;
  const parameters = new URLSearchParams({ q: text, kind: input.dataset.suggest, cohort });
  const response = await fetch(`/suggestions?${parameters}`).catch(() => null);
  if (!response?.ok) return;
  const names = await response.json();
  if (input.value !== text || input !== document.activeElement) return;
  document.querySelector("#suggestions").replaceChildren(...names.map((name) => new Option(name, name)));
}

function initializeSuggestions(input) {
  let timer;
  const scheduleUpdate = () => {
    clearTimeout(timer);
    if (input.value || input.dataset.suggest === "variable") {
      timer = setTimeout(updateSuggestions, SUGGESTION_DELAY_MS, input);
    }
  };
  input.addEventListener("input", scheduleUpdate);
  input.addEventListener("focus", () => {
    document.querySelector("#suggestions").replaceChildren();
    scheduleUpdate();
  });
  input.form.addEventListener("submit", () => clearTimeout(timer));
}

function initializeFigure(image) {
  const showState = () => {
    image.classList.add("settled");
    if (!image.naturalWidth) image.replaceWith("This figure could not be drawn. Reload the page.");
  };
  if (image.complete) showState();
  image.addEventListener("load", showState);
  image.addEventListener("error", showState);
}

function handleShortcut(event) {
  if (event.key === "Escape") {
    if (!loadingNotice.hidden) window.stop();
    loadingNotice.hidden = true;
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit();
  } else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.querySelector("#search").select();
    document.querySelector("#search").focus();
  }
}

/** Show the loading notice for a navigation to another page. A download or an anchor leaves this page in place. */
function handleClick(event) {
  const link = event.target.closest("a");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (link && !opensElsewhere && !link.hash && !link.download && !link.closest(".downloads")) {
    loadingNotice.hidden = false;
  }
}

history.replaceState(null, "", address); // drops the token and the empty parameters
setInterval(checkCommit, POLL_INTERVAL_MS);
document.addEventListener("keydown", handleShortcut);
document.addEventListener("click", handleClick);
document.addEventListener("submit", (event) => (loadingNotice.hidden = event.defaultPrevented));
window.addEventListener("pageshow", () => (loadingNotice.hidden = true));
document.querySelectorAll("[data-suggest]").forEach(initializeSuggestions);
document.querySelectorAll("figure img").forEach(initializeFigure);

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.parentElement.nextElementSibling.textContent);
    button.textContent = "Copied";
  });
}

document.querySelector("#schema-filter")?.addEventListener("input", ({ target }) => {
  const text = target.value.trim().toLowerCase();
  for (const view of document.querySelectorAll(".views details")) {
    view.hidden = ![...view.querySelectorAll("summary, li")].some((name) => name.textContent.includes(text));
  }
});
