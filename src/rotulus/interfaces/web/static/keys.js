// Keys and batches. On the review page, a decision is sent without leaving the page, so that ticks, open edits, the
// place, and keys that are typed before the answer comes are all kept.
"use strict";
{
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const TYPING = "input:not([type=checkbox]), textarea, select";
  const ticked = new Set(); // the ids of items
  const edits = new Map(); // by an item's id, the text in its open editor
  const waitingKeys = [];
  let current, isSending = false;

  const mark = (item) => {
    current?.classList.remove("current");
    (current = item)?.classList.add("current");
  };

  const move = (place) => {
    const items = all(".item");
    mark(items[Math.max(0, Math.min(place, items.length - 1))]);
    current?.focus({ preventScroll: true });
    if (place || scrollY) current?.scrollIntoView({ block: "nearest" });
  };

  const showBatch = () => {
    const batch = document.querySelector(".batch"), boxes = all("[form=batch]");
    if (!batch) return;
    const count = boxes.filter((box) => box.checked).length;
    Object.assign(batch.querySelector("[data-all]"), { checked: count === boxes.length, indeterminate: count > 0 && count < boxes.length });
    batch.querySelector("[data-ticked]").textContent = count ? `${count} ticked` : "Tick all";
    for (const button of all("button", batch)) button.disabled = !count;
  };

  // Returns whether the key was a command.
  const obey = (key, isRepeat) => {
    const items = all(".item");
    const offered = [...(current ? all("[data-key]", current) : []), ...all(":is(.batch, .toast) [data-key]")];
    const control = offered.find((one) => one.dataset.key === key);
    if (items.length && (key === "j" || key === "k")) move(items.indexOf(current) + (key === "j" ? 1 : -1));
    else if (key === "/") document.querySelector("[type=search]")?.focus();
    else if (control && !isRepeat) {
      control.click();
      const field = control.closest("details[open]")?.querySelector("[name=text]");
      field?.focus();
      field?.setSelectionRange(field.value.length, field.value.length);
    } else return false;
    return true;
  };

  const closeEditor = (within) => {
    const details = within.closest("details[open]");
    details?.querySelector("summary").focus();
    details?.removeAttribute("open");
  };

  const replayKeys = () => {
    while (waitingKeys.length && !isSending) {
      const key = waitingKeys.shift(), field = document.activeElement;
      if (key === "Escape") closeEditor(field);
      else if (!field.matches("input[name=text]")) obey(key, false);
      else if (key === "Enter") field.form.querySelector("button").click();
      else if (key.length === 1) field.setRangeText(key, field.selectionStart, field.selectionEnd, "end");
      else if (key === "Backspace") {
        const start = field.selectionStart === field.selectionEnd ? Math.max(field.selectionEnd - 1, 0) : field.selectionStart;
        field.setRangeText("", start, field.selectionEnd, "end");
      }
    }
  };

  const rememberItems = (form) => {
    for (const item of all(".item")) {
      const { id } = item.dataset, box = item.querySelector("[form=batch]"), field = item.querySelector("details[open] [name=text]");
      const isDecided = form.id === "batch" ? box?.checked : item.contains(form);
      if (box?.checked && !isDecided) ticked.add(id);
      else ticked.delete(id);
      if (field && !isDecided) edits.set(id, field.value);
      else edits.delete(id);
    }
  };

  // `wanted` has the ids of the items to go on from, the best first.
  const restoreItems = (wanted) => {
    const items = all(".item");
    for (const item of items) {
      const { id } = item.dataset, box = item.querySelector("[form=batch]"), field = item.querySelector("[name=text]");
      if (box && ticked.has(id)) box.checked = true;
      if (field && edits.has(id)) Object.assign(field, { value: edits.get(id) }).closest("details").open = true;
    }
    const place = wanted.map((id) => items.findIndex((item) => item.dataset.id === id)).find((index) => index >= 0);
    mark(undefined);
    if (items.length) move(place ?? Number(document.querySelector("[data-items]").dataset.items));
    showBatch();
  };

  const showNoAnswer = () => {
    const notice = Object.assign(document.createElement("p"), { className: "toast", role: "alert" });
    notice.textContent = "The server did not answer. Nothing here is lost: try again when it is back.";
    document.querySelector(".toast[role=alert]")?.remove();
    document.querySelector("main").append(notice);
  };

  const send = (form, button) => {
    const items = all(".item"), from = items.indexOf(form.closest(".item") ?? (form.id === "batch" ? current : null));
    const wanted = from < 0 ? [] : items.slice(from).map((item) => item.dataset.id);
    const request = Object.assign(new XMLHttpRequest(), { responseType: "document" }); // parsed without markup in script
    request.onloadend = () => {
      isSending = false;
      if (request.status !== 200) waitingKeys.length = 0; // they were meant for another page
      if (!request.response) return showNoAnswer();
      rememberItems(form);
      document.title = request.response.title;
      document.body.replaceChildren(...request.response.body.childNodes);
      if (request.status === 200) history.replaceState(null, "", request.responseURL);
      else scrollTo(0, 0);
      restoreItems(wanted);
      replayKeys();
    };
    request.open("POST", form.action);
    request.setRequestHeader("Accept", "text/html");
    request.send(new URLSearchParams(new FormData(form, button)));
    isSending = true;
  };

  document.addEventListener("submit", (event) => {
    if (location.pathname !== "/review" || event.target.method !== "post" || !event.target.closest("main")) return;
    event.preventDefault();
    if (!isSending) send(event.target, event.submitter);
  });
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (isSending) {
      if (!event.repeat) waitingKeys.push(key);
      event.preventDefault();
    } else if (key === "Escape") closeEditor(target);
    else if (!target.matches(TYPING) && obey(key, event.repeat)) event.preventDefault();
  });
  document.addEventListener("click", ({ target }) => {
    const editor = target.closest(".editing > summary")?.parentElement;
    if (editor) setTimeout(() => editor.open && editor.querySelector("[name=text]")?.focus());
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-all]")) all("[form=batch]").forEach((box) => (box.checked = target.checked));
    showBatch();
  });
  document.addEventListener("focusin", ({ target }) => target.closest(".item") && mark(target.closest(".item")));
  document.addEventListener("DOMContentLoaded", () => restoreItems([]));
}
