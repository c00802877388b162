// A view of the MCP Apps extension. It speaks JSON-RPC to its host, and to nothing else.
// Users' text only ever becomes a text node.

const PROTOCOL = "2026-01-26";
const waiting = new Map();
let lastId = 0;

function send(message) {
  parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

function request(method, params) {
  return new Promise((resolve, reject) => {
    waiting.set(++lastId, { resolve, reject });
    send({ id: lastId, method, params });
  });
}

function fieldsOf(result) {
  if (result.isError || !result.structuredContent) throw new Error(result.content?.[0]?.text ?? "The server gave no answer.");
  return result.structuredContent;
}

async function call(name, given) {
  return fieldsOf(await request("tools/call", { name, arguments: given }));
}

function make(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

function show(title, ...nodes) {
  document.querySelector("main").replaceChildren(make("h1", {}, title), ...nodes);
}

function complain(text) {
  document.getElementById("error").textContent = text;
}

// A sandbox may forbid forms, so each action is a plain button. What was typed stays if it fails.
function button(attributes, act, ...label) {
  async function click() {
    made.disabled = true;
    complain("");
    await act().catch((error) => complain(error.message));
    made.disabled = false;
  }
  const made = make("button", { type: "button", click, ...attributes }, ...label);
  return made;
}

function done(title, text) {
  show(title, make("p", { role: "status" }, text));
  request("ui/update-model-context", { content: [{ type: "text", text }] }).catch(() => {});
}

function count(number, one, many) {
  return `${number} ${number === 1 ? one : many}`;
}

function counts(documents, memories) {
  return `${count(documents, "document", "documents")}, ${count(memories, "memory", "memories")}`;
}

function form(title, data, field, action, act) {
  if (!data.writableTags.length) return show(title, make("p", {}, "You may not write to any space."));
  const space = make("select", {}, ...data.writableTags.map((name) => new Option(name, name, false, name === data.activeTag)));
  show(title, field, make("label", {}, "Space", space), button({ class: "primary" }, () => act(space.value), action));
}

function inBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

const views = {
  picker(data) {
    const rows = data.containerTags.map((one) =>
      button(
        { "aria-pressed": one.name === data.activeTag },
        async () => {
          await call("set-active-tag", { namespace: one.name });
          done("Space chosen", `The active space is now ${one.name}.`);
        },
        make("strong", {}, one.name),
        make("small", {}, [counts(one.documentCount, one.memoryCount), one.description].filter(Boolean).join(" · ")),
      ),
    );
    function input({ target }) {
      for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(target.value.toLowerCase());
    }
    if (!rows.length) return show("Choose a space", make("p", {}, "There are no spaces yet. Saving something makes one."));
    show("Choose a space", make("label", {}, "Find", make("input", { type: "search", input })), make("div", { class: "spaces" }, ...rows));
  },

  save(data) {
    const text = make("textarea", {});
    text.value = data.prefill;
    form("Save a memory", data, make("label", {}, "What to remember", text), "Save", async (namespace) => {
      if (!text.value.trim()) throw new Error("Write something first.");
      await call("save-memory", { namespace, content: text.value });
      done("Saved", `The memory is saved in ${namespace}.`);
    });
  },

  upload(data) {
    const chooser = make("input", { type: "file" });
    form("Upload a file", data, make("label", {}, "File", chooser), "Upload", async (namespace) => {
      const [file] = chooser.files;
      if (!file?.size) throw new Error("Choose a file that is not empty.");
      if (file.size > data.maxBytes) throw new Error(`A file may have ${data.maxBytes >> 20} MiB here.`);
      const base64 = await inBase64(file);
      const { uploadToken } = await call("prepare-file-upload", { namespace });
      await call("finish-file-upload", { uploadToken, base64, fileName: file.name, mimeType: file.type });
      done("Uploaded", `${file.name} is kept in ${namespace}.`);
    });
  },

  graph: showGraph,
};

function adopt(host) {
  const { style } = document.documentElement;
  if (host?.theme) style.colorScheme = host.theme;
  for (const [name, value] of Object.entries(host?.styles?.variables ?? {})) if (value) style.setProperty(name, value);
}

const notifications = new Map([
  ["ui/notifications/host-context-changed", adopt],
  ["ui/notifications/tool-cancelled", () => show("Cancelled")],
  ["ui/notifications/tool-result", (result) => views[fieldsOf(result).view]?.(result.structuredContent)],
]);

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (!data.method) {
    const asked = waiting.get(data.id);
    waiting.delete(data.id);
    if (data.error) asked?.reject(new Error(data.error.message));
    else asked?.resolve(data.result);
  } else if (data.id !== undefined) {
    const isKnown = data.method === "ping" || data.method === "ui/resource-teardown";
    send({ id: data.id, ...(isKnown ? { result: {} } : { error: { code: -32601, message: "Method not found" } }) });
  } else {
    try {
      notifications.get(data.method)?.(data.params);
    } catch (error) {
      show("Memory");
      complain(error.message);
    }
  }
});

request("ui/initialize", { protocolVersion: PROTOCOL, appInfo: { name: "rotulus", version: "1" }, appCapabilities: {} }).then(
  ({ hostContext }) => {
    adopt(hostContext);
    send({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => {
      send({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } });
    }).observe(document.body);
  },
  (error) => complain(error.message),
);
