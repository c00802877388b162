// The graph: each document with its memories around it, and a dashed line from a memory to the one that it replaced.

const CELL = 150;
const RING = 42;
const LABEL_CHARS = 22;

function draw(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function layOut(hubs, columns) {
  const nodes = new Map();
  const edges = [];
  hubs.forEach((hub, number) => {
    const x = ((number % columns) + 0.5) * CELL;
    const y = (Math.floor(number / columns) + 0.44) * CELL;
    nodes.set(hub.id, { x, y, text: hub.title ?? "Untitled", about: hub.summary });
    hub.memoryEntries.forEach((memory, place, all) => {
      const angle = (2 * Math.PI * place) / all.length - Math.PI / 3;
      const at = { x: x + RING * Math.cos(angle), y: y + RING * Math.sin(angle) };
      if (!nodes.has(memory.id)) nodes.set(memory.id, { ...at, text: memory.memory, memory });
      edges.push([hub.id, memory.id, "states"], [memory.id, memory.parentMemoryId, "updates"]);
    });
  });
  return { nodes, edges: edges.filter(([from, to]) => nodes.has(from) && nodes.has(to)) };
}

function drawNode({ x, y, text, about, memory }, detail) {
  const mark = memory && (!memory.isLatest ? "Replaced memory" : memory.isInference ? "Inferred memory" : "Memory");
  const tell = () => (detail.textContent = `${mark ?? "Document"}: ${text}${about && about !== text ? ` — ${about}` : ""}`);
  const letters = [...text];
  const label = letters.length > LABEL_CHARS ? `${letters.slice(0, LABEL_CHARS - 1).join("")}…` : text;
  const shapes = memory
    ? [draw("circle", { cx: x, cy: y, r: 7, class: memory.isLatest ? "" : "replaced" })]
    : [draw("rect", { x: x - 10, y: y - 10, width: 20, height: 20, rx: 3 }), draw("text", { x, y: y + RING + 24 }, label)];
  return draw("g", { tabindex: 0, role: "img", "aria-label": text, focus: tell, pointerenter: tell }, ...shapes);
}

function showGraph(data) {
  const loose = data.memories.length ? [{ id: "", title: "From no document", memoryEntries: data.memories }] : [];
  const hubs = [...loose, ...data.documents];
  const title = `Memory of ${data.namespace}`;
  if (!hubs.length) return show(title, make("p", {}, "Nothing is remembered in this space yet."));
  const columns = Math.max(2, Math.floor(document.body.clientWidth / CELL));
  const { nodes, edges } = layOut(hubs, columns);
  const hint = "A square is a document, a dot a memory, and a ring a memory that was replaced. Point at one to read it.";
  const detail = make("p", { role: "status" }, hint);
  const lines = edges.map(([from, to, kind]) => {
    const [a, b] = [nodes.get(from), nodes.get(to)];
    return draw("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, class: kind });
  });
  const drawn = [...nodes.values()].map((node) => drawNode(node, detail));
  function input({ target }) {
    const words = target.value.toLowerCase();
    for (const node of drawn) node.classList.toggle("dim", !node.getAttribute("aria-label").toLowerCase().includes(words));
  }
  const { currentPage, totalPages } = data.pagination;
  async function more() {
    const next = await call("fetch-graph-data", { namespace: data.namespace, page: currentPage + 1 });
    showGraph({ ...next, memories: data.memories, documents: [...data.documents, ...next.documents] });
  }
  const viewBox = `0 0 ${columns * CELL} ${Math.ceil(hubs.length / columns) * CELL}`;
  show(
    title,
    make("p", { class: "faint" }, counts(data.totalDocumentCount, data.memoryCount)),
    make("label", {}, "Find", make("input", { type: "search", input })),
    make("div", { class: "graph" }, draw("svg", { viewBox }, ...lines, ...drawn)),
    detail,
    ...(currentPage < totalPages ? [button({ class: "primary" }, more, "Show older documents")] : []),
  );
}
