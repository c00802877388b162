// What the pages gain from script: a chosen scheme, local times and progress.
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

  // A second press while the first is on its way would decide twice.
  addEventListener("submit", (event) => {
    if (event.defaultPrevented || event.target.method !== "post") return;
    if (document.body.ariaBusy) event.preventDefault();
    document.body.ariaBusy = "true";
    setTimeout(() => (document.body.ariaBusy = null), 5000);
  });
  addEventListener("pageshow", () => (document.body.ariaBusy = null));
  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-theme]")) switchScheme();
    if (target.closest("[data-back]")) history.back();
    if (!target.closest(".switch")) document.querySelector(".switch")?.removeAttribute("open");
  });
  document.addEventListener("DOMContentLoaded", () => {
    const local = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
    for (const time of all("time.clock")) time.textContent = local.format(new Date(time.dateTime));
    all("[data-progress]").forEach(watchProgress);
  });
}
