// Conveniences only: every page can be read, and every form sent, without this script.
"use strict";

const TYPING_PAUSE_MS = 120;
const ANSWER_WITHIN_MS = 15_000;
const root = document.documentElement;

// Before the first paint, so that the other theme never flashes.
root.classList.add("scripted");
root.dataset.theme = localStorage.theme ?? "";

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

// Selecting comes first, since a page served over plain HTTP has no clipboard.
async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  await navigator.clipboard?.writeText(button.previousElementSibling.textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
}

async function fetchPage(address) {
  const answer = await fetch(address, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
  if (!answer.ok) throw new Error(`the server answered ${answer.status}`);
  return new DOMParser().parseFromString(await answer.text(), "text/html");
}

// Shows the search page's own list under the box.
function suggestWhileTyping(form) {
  const box = form.querySelector(".suggestions");
  let latest;
  form.addEventListener("input", () => {
    clearTimeout(latest);
    const own = (latest = setTimeout(async () => {
      const address = `${form.action}?${new URLSearchParams(new FormData(form))}&limit=12`;
      const page = form.q.value.trim() ? await fetchPage(address).catch(() => null) : null;
      if (own === latest) box.replaceChildren(...(page?.getElementById("hits").children ?? []));
    }, TYPING_PAUSE_MS));
  });
  form.addEventListener("keydown", (event) => {
    const stops = [form.q, ...box.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      stops[stops.indexOf(document.activeElement) + step]?.focus();
    } else if (event.key === "Escape") {
      form.q.focus();
      box.replaceChildren();
    }
  });
  document.addEventListener("click", (event) => form.contains(event.target) || box.replaceChildren());
}

// Swaps in a fresh copy of a live page, keeping the reader's place. It stops with a copy that is not live.
function keepFresh() {
  const main = document.querySelector("main");
  if (!main.dataset.live) return;
  setTimeout(async () => {
    const fresh = document.hidden ? undefined : await fetchPage(location.href).catch(() => null);
    if (fresh !== undefined) {
      root.classList.toggle("outdated", !fresh);
      document.getElementById("outdated").hidden = Boolean(fresh);
    }
    if (fresh) swap(main, fresh.querySelector("main"));
    keepFresh();
  }, main.dataset.live * 1000);
}

function swap(main, fresh) {
  const all = (within, selector) => [...within.querySelectorAll(selector)];
  const focused = all(main, "a, button, input, select").indexOf(document.activeElement);
  const scrolls = all(main, ".panel").map((panel) => panel.scrollLeft);
  // A form may be half filled in, so the old one stays.
  for (const form of all(fresh, "form[id]")) form.replaceWith(document.getElementById(form.id) ?? form);
  main.replaceWith(fresh);
  all(fresh, ".panel").forEach((panel, index) => (panel.scrollLeft = scrolls[index] ?? 0));
  all(fresh, "a, button, input, select")[focused]?.focus({ preventScroll: true });
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("#theme")) switchTheme();
  if (target.matches(".copyable button")) copy(target);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    document.querySelector(".finder").q.focus();
  }
});

document.addEventListener("DOMContentLoaded", () => {
  suggestWhileTyping(document.querySelector(".finder"));
  if (!location.hash) document.querySelector(".log .found")?.scrollIntoView();
  keepFresh();
});
