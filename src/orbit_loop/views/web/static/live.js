// Keeps the page live. The server renders everything; this patches its answer into the page in place,
// so that what the person has typed, opened, selected or scrolled stays as it is.

const REFRESH_MS = 2000;
const ANSWER_MS = 8000;

async function fetchPage(address) {
  const response = await fetch(address);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return new DOMParser().parseFromString(text, "text/html");
}

const explain = (error) => (error instanceof TypeError ? "orbit ui is not answering." : error.message);

// Elements with an id are matched by it, and the others by their order, tag and class.
const isSame = (one, other) =>
  one.nodeName === other.nodeName && one.id === other.id && one.classList?.value === other.classList?.value;

function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  if (!shown.matches("textarea, [data-source]")) patchChildren(shown, fresh);
}

function patchChildren(shown, fresh) {
  const unmatched = [...shown.childNodes];
  const pairs = [...fresh.childNodes].map((node) => {
    const index = unmatched.findIndex((old) => isSame(old, node));
    return [index < 0 ? null : unmatched.splice(index, 1)[0], node];
  });
  for (const old of unmatched) if (!old.matches?.("[data-stays-while-open][open]")) old.remove();

  // An element that moves loses its focus and scroll, so text is moved around the elements instead.
  let next = shown.firstChild;
  for (const [old, node] of pairs) {
    if (old?.nodeType === Node.ELEMENT_NODE) while (next?.nodeType === Node.TEXT_NODE) next = next.nextSibling;
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? node, next);
    if (old) patch(old, node);
  }
}

const loadedVersions = new WeakMap();

async function load(panel, address) {
  loadedVersions.set(panel, panel.dataset.version);
  try {
    const detail = (await fetchPage(address)).getElementById("detail");
    patchChildren(panel, detail);
  } catch (error) {
    loadedVersions.delete(panel);
    panel.textContent = explain(error);
  }
}

function loadOpenPanels() {
  for (const panel of document.querySelectorAll("details[open] > [data-source]")) {
    if (loadedVersions.get(panel) !== panel.dataset.version) load(panel, panel.dataset.source);
  }
}

async function refresh() {
  const connection = document.getElementById("connection");
  try {
    const page = await fetchPage(location.href);
    document.title = page.title;
    patch(document.querySelector("main"), page.querySelector("main"));
    loadOpenPanels();
    Object.assign(connection, { className: "good", textContent: "Live" });
  } catch (error) {
    Object.assign(connection, { className: "bad", textContent: `Not live: ${explain(error)}` });
  }
}

let answerTimer;

function answer(text, className) {
  const output = Object.assign(document.getElementById("answer"), { className, textContent: text });
  clearTimeout(answerTimer);
  answerTimer = setTimeout(() => output.replaceChildren(), ANSWER_MS);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (form.inert) return;
  const body = new URLSearchParams(new FormData(form, submitter));
  form.inert = true; // a double click must not steer twice
  try {
    const response = await fetch(form.action, { method: "POST", body });
    answer(await response.text(), response.ok ? "good" : "bad");
    if (response.ok) form.reset();
  } catch (error) {
    answer(explain(error), "bad");
  }
  form.inert = false;
  refresh();
});

document.addEventListener("toggle", loadOpenPanels, true);

document.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-source] .pager a");
  if (!link) return;
  event.preventDefault();
  const panel = link.closest("[data-source]");
  await load(panel, link.href);
  panel.querySelector(".diff")?.scrollTo(0, 0);
});

while (document.querySelector("main[data-live]")) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
