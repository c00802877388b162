// Moving about the graph, which the server has drawn: tracing, dragging, zooming and opening a fact.
"use strict";
for (const canvas of document.querySelectorAll("[data-canvas]")) {
  const panel = document.querySelector(".panel");
  const marks = [...canvas.querySelectorAll(".mark")], edges = [...canvas.querySelectorAll(".edge")];
  let zoom = 1, chosen, asking;

  const trace = (mark) => {
    const key = mark?.dataset.mark, near = new Set([key]);
    for (const edge of edges) {
      const ends = edge.dataset.ends.split(" ");
      if (edge.classList.toggle("near", ends.includes(key))) ends.forEach((end) => near.add(end));
    }
    for (const other of marks) other.classList.toggle("near", near.has(other.dataset.mark));
    canvas.classList.toggle("tracing", Boolean(mark));
  };

  const choose = (mark) => {
    chosen?.classList.remove("chosen");
    (chosen = mark)?.classList.add("chosen");
  };

  const open = (mark) => {
    asking?.abort();
    asking = Object.assign(new XMLHttpRequest(), { responseType: "document" }); // parsed without any markup in script
    asking.onerror = asking.onload = ({ target }) => {
      const content = target.response?.querySelector("[data-panel]");
      if (!content) return location.assign(mark.getAttribute("href"));
      panel.querySelector("[data-panel]").replaceWith(content);
      panel.hidden = false;
      panel.querySelector("[data-close]").focus({ preventScroll: true });
      choose(mark);
    };
    asking.open("GET", mark.dataset.opens);
    asking.send();
  };

  const close = () => {
    panel.hidden = true;
    chosen?.focus();
    choose(null);
  };

  const scale = (factor) => {
    const next = Math.min(Math.max(zoom * factor, 0.4), 4), by = next / zoom;
    const [left, top] = [canvas.scrollLeft + canvas.clientWidth / 2, canvas.scrollTop + canvas.clientHeight / 2];
    canvas.style.setProperty("--zoom", (zoom = next));
    canvas.scrollTo(left * by - canvas.clientWidth / 2, top * by - canvas.clientHeight / 2);
  };

  for (const name of ["pointerover", "focusin"]) canvas.addEventListener(name, ({ target }) => trace(target.closest(".mark")));
  for (const name of ["pointerleave", "focusout"]) canvas.addEventListener(name, () => trace(null));
  canvas.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
  });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    scale(event.deltaY < 0 ? 1.1 : 0.9);
  }, { passive: false });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  document.addEventListener("click", (event) => {
    const control = event.target.closest("[data-opens], [data-close], [data-zoom]");
    if (!control || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (control.dataset.opens) open(control);
    else if (control.dataset.zoom) scale(Number(control.dataset.zoom));
    else close();
  });
  canvas.scrollLeft = (canvas.scrollWidth - canvas.clientWidth) / (canvas.querySelector(".is-card") ? 2.6 : 2);
}
