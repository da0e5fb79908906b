// Keeps the page in step with the bridge, and sends its forms.
// The cards come as HTML in which the server has escaped every name. All other text is set as text.
"use strict";

const POLL_MS = 400;
const byId = (id) => document.getElementById(id);
const shown = { revisions: new Map(), click: null, refusals: null };

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text; // or a screen reader would read it again
}

function tell(text, isError = false) {
  setText(byId("message"), text);
  byId("message").classList.toggle("error", isError);
}

async function fetchCard(address) {
  const response = await fetch(address);
  const template = document.createElement("template");
  if (response.ok) template.innerHTML = await response.text();
  else tell(await response.text(), true);
  return document.importNode(template.content, true).firstElementChild;
}

// Put a fresh card in place of an old one, and keep what the user has opened, typed and focused.
function replaceCard(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement.id : null;
  old.replaceWith(fresh);
  for (const before of [old, ...old.querySelectorAll("details, [data-edited]")]) {
    const after = byId(before.id);
    if (after?.matches("details")) after.open = before.open || "stayOpen" in after.dataset;
    else if (after && before.dataset.edited) keepValue(before, after);
  }
  if (focused !== null) (byId(focused) ?? fresh.querySelector("summary"))?.focus({ preventScroll: true });
}

function keepValue(before, after) {
  if (after.options && ![...after.options].some((option) => option.value === before.value)) return;
  after.value = before.value;
  after.dataset.edited = "yes";
}

function drawDiagram(choice) {
  const image = choice.closest("figure").querySelector("img");
  image.hidden = false;
  image.src = choice.dataset.base + choice.value;
}

function showProgress(card, task) {
  const bar = card?.querySelector("progress");
  if (!bar || !task) return;
  setText(card.querySelector(".step"), task.total ? `${task.step}: ${task.done} of ${task.total}` : task.step);
  if (task.total) bar.value = task.done / task.total;
  else bar.removeAttribute("value");
}

async function showTables(tables) {
  const list = byId("tables");
  const held = new Set(tables.map((table) => `table-${table.number}`));
  for (const card of [...list.children]) if (!held.has(card.id)) card.remove();
  for (const table of tables) {
    const id = `table-${table.number}`;
    if (shown.revisions.get(id) !== table.revision) {
      const fresh = await fetchCard(`tables/${table.number}`);
      shown.revisions.set(id, table.revision);
      if (!fresh) continue;
      if (byId(id)) replaceCard(byId(id), fresh);
      else addCard(list, fresh, table === tables.at(-1));
      fresh.querySelectorAll(".diagram").forEach(drawDiagram);
    }
    showProgress(byId(id), table.task);
  }
  byId("empty").hidden = tables.length > 0;
}

function addCard(list, card, isNewest) {
  list.prepend(card);
  if (!isNewest) return;
  for (const other of list.children) {
    other.open = other === card || (other.open && document.hasFocus() && other.contains(document.activeElement));
  }
  if (!document.hasFocus()) card.querySelector("summary").scrollIntoView();
}

async function showStar(click) {
  if (click === shown.click) return;
  shown.click = click;
  const fresh = await fetchCard("star");
  const old = byId("star").firstElementChild;
  if (!fresh) return;
  // Aladin names each source that the mouse passes. Waiting for the picture skips those in between.
  await fresh.querySelector("img")?.decode().catch(() => {});
  if (old) replaceCard(old, fresh);
  else byId("star").append(fresh);
  fresh.open = true;
  fresh.scrollIntoView({ block: "nearest" });
}

function showPrograms(programs) {
  let text = "Waiting for a SAMP hub: start TOPCAT or Aladin.";
  if (programs) text = programs.length ? `Connected: ${programs.join(", ")}` : "On the hub, with no other program.";
  setText(byId("programs"), text);
  byId("programs").className = programs?.length ? "good" : "quiet";
}

async function poll() {
  try {
    const state = await (await fetch("state")).json();
    showPrograms(state.programs);
    await showTables(state.tables);
    await showStar(state.click);
    if (state.refusals.length > (shown.refusals ?? Infinity)) tell(state.refusals.at(-1), true);
    shown.refusals = state.refusals.length;
  } catch {
    setText(byId("programs"), "The bridge has stopped. Start it again, and open the address that it prints.");
    byId("programs").className = "bad";
  }
  setTimeout(poll, POLL_MS);
}

async function saveFile(response) {
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").split("filename=")[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  tell(`${link.download} is with your downloads.`);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const address = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const settings = form.querySelectorAll(".controls [data-edited], .pairs [data-edited]");
  tell("Working…");
  try {
    const response = await fetch(address, { method: "POST", body });
    if (response.ok) settings.forEach((control) => delete control.dataset.edited); // the bridge has them now
    if (response.headers.has("Content-Disposition")) await saveFile(response);
    else tell(await response.text(), !response.ok);
  } catch {
    tell("The bridge doesn't answer.", true);
  }
});

document.addEventListener("input", ({ target }) => {
  target.dataset.edited = "yes";
  if (target.matches(".diagram")) drawDiagram(target);
  if (target.matches(".pair:last-child input")) addPair(target.closest(".pair"));
});

// There is always an empty line for one more column.
function addPair(last) {
  const pair = last.cloneNode(true);
  for (const input of pair.querySelectorAll("input")) {
    input.id = input.id.replace(/\d+$/, (number) => Number(number) + 1);
    input.value = "";
    delete input.dataset.edited;
  }
  last.after(pair);
}

// A picture that can't be drawn gives way to the reason.
async function pictureDone({ target, type }) {
  if (!target.matches?.("figure img")) return;
  target.hidden = type === "error";
  const reason = target.hidden ? await fetch(target.src).then((answer) => (answer.ok ? "" : answer.text()), () => "") : "";
  setText(target.nextElementSibling, reason);
}
document.addEventListener("load", pictureDone, true);
document.addEventListener("error", pictureDone, true);

poll();
