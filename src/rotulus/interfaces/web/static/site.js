// What the pages gain from script: a chosen scheme, local times, keys, batches and progress.
"use strict";
{
  const root = document.documentElement;
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const stored = (act) => { try { return act(localStorage); } catch { return null; } }; // storage may be blocked
  root.classList.add("scripted");
  root.dataset.scheme = stored((storage) => storage.getItem("scheme")) ?? "";

  const switchScheme = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.scheme || system) === "dark" ? "light" : "dark";
    root.dataset.scheme = next === system ? "" : next;
    stored((storage) => storage.setItem("scheme", root.dataset.scheme));
  };

  const watchProgress = async (box) => {
    const [label, bar] = all("span, progress", box);
    for (;;) {
      await new Promise((resume) => setTimeout(resume, 300));
      const reply = await fetch(box.dataset.progress).catch(() => null);
      if (!reply?.ok) return label.replaceChildren("The server no longer answers.");
      const { running, task, done, total } = await reply.json();
      if (!running) return location.reload();
      label.textContent = total ? `${task}: ${Math.floor((100 * done) / total)}%` : task;
      if (total) Object.assign(bar, { max: total, value: done });
      else bar.removeAttribute("value");
    }
  };

  const watchBatch = (batch) => {
    const boxes = all("[form=batch]"), every = batch.querySelector("[data-all]");
    const show = () => {
      const ticked = boxes.filter((box) => box.checked).length;
      Object.assign(every, { checked: ticked === boxes.length, indeterminate: ticked > 0 && ticked < boxes.length });
      batch.querySelector("[data-ticked]").textContent = ticked ? `${ticked} ticked` : "Tick all";
      for (const button of all("button", batch)) button.disabled = !ticked;
    };
    every.addEventListener("change", () => boxes.forEach((box) => (box.checked = every.checked)));
    document.addEventListener("change", show);
    show();
  };

  const watchKeys = () => {
    const items = all(".item");
    let current;
    const mark = (item) => {
      current?.classList.remove("current");
      (current = item)?.classList.add("current");
    };
    const move = (place) => {
      mark(items[Math.max(0, Math.min(place, items.length - 1))]);
      current?.focus({ preventScroll: true });
      if (place || scrollY) current?.scrollIntoView({ block: "nearest" });
    };
    if (items.length) move(Number(document.querySelector("[data-items]").dataset.items));
    document.addEventListener("focusin", ({ target }) => target.closest(".item") && mark(target.closest(".item")));
    document.addEventListener("keydown", (event) => {
      const { key, target } = event;
      if (key === "Escape" && target.closest("details[open]")) {
        target.closest("details").querySelector("summary").focus();
        target.closest("details").open = false;
      }
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (target.matches("input:not([type=checkbox]), textarea, select")) return;
      const offered = [...(current ? all("[data-key]", current) : []), ...all(":is(.batch, .toast) [data-key]")];
      const control = offered.find((one) => one.dataset.key === key);
      if (items.length && (key === "j" || key === "k")) move(items.indexOf(current) + (key === "j" ? 1 : -1));
      else if (key === "/") document.querySelector("[type=search]")?.focus();
      else if (control && !event.repeat) control.click();
      else return;
      event.preventDefault();
    });
  };

  // A second press while the first is on its way would decide twice.
  document.addEventListener("submit", (event) => {
    if (event.target.method !== "post") return;
    if (document.body.ariaBusy) event.preventDefault();
    document.body.ariaBusy = "true";
    setTimeout(() => (document.body.ariaBusy = null), 5000);
  });
  addEventListener("pageshow", () => (document.body.ariaBusy = null));
  document.addEventListener("toggle", ({ target }) => target.open && target.querySelector("[name=text]")?.focus(), true);
  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-theme]")) switchScheme();
    if (target.closest("[data-back]")) history.back();
    if (!target.closest(".switch")) document.querySelector(".switch")?.removeAttribute("open");
  });
  document.addEventListener("DOMContentLoaded", () => {
    const local = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
    for (const time of all("time.clock")) time.textContent = local.format(new Date(time.dateTime));
    all("[data-progress]").forEach(watchProgress);
    all(".batch").forEach(watchBatch);
    watchKeys();
    if (!document.querySelector(".toast form")) setTimeout(() => document.querySelector(".toast")?.remove(), 6000);
  });
}
