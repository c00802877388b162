// OpenClaw edits MEMORY.md as it does any file, and tells no plugin. So the file is compared with what was mirrored.

import fs from "node:fs";
import { join } from "node:path";

import { readJson, writeJson } from "./link.js";

/** Its paragraphs and outermost list items, without headings and comments. */
export function entries(markdown) {
  const found = [[]];
  let fence = "";
  for (const line of markdown.replace(/<!--[^]*?-->/g, "").split(/\r\n?|\n/)) {
    const mark = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    const item = /^(?:[-*+]|\d+[.)])\s+(.*)/.exec(line);
    if (fence || mark) {
      fence = !fence ? mark : mark?.startsWith(fence) ? "" : fence;
      found.at(-1).push(line);
    } else if (/^(?:#{1,6}(?:\s.*)?|[-*_=\s]*)$/.test(line)) found.push([]);
    else if (item) found.push([item[1]]);
    else found.at(-1).push(line);
  }
  return [...new Set(found.map((lines) => lines.join("\n").trim()).filter(Boolean))];
}

export function mirror(link, folder, workspaceDir) {
  const record = join(folder, "mirrored.json");
  const all = readJson(record) ?? {};
  const now = new Set(entries(read(join(workspaceDir, "MEMORY.md"))));
  const sent = new Set(all[workspaceDir] ?? []);
  // The agents of one gateway are one actor, so an entry stays while any of their files has it.
  const elsewhere = new Set(Object.entries(all).flatMap(([dir, held]) => (dir === workspaceDir ? [] : held)));
  const post = (action, entry, fields) =>
    elsewhere.has(entry) || link.post("/local/memory/mirror", { action, target: "memory", ...fields });
  const gone = [...sent].filter((entry) => !now.has(entry));
  const added = [...now].filter((entry) => !sent.has(entry));
  for (const entry of gone) {
    if (post("remove", entry, { content: "", metadata: { old_text: entry } })) sent.delete(entry);
  }
  for (const entry of added) {
    if (!post("add", entry, { content: entry, metadata: {} })) break; // the rest follow after a later turn
    sent.add(entry);
  }
  if (gone.length || added.length) writeJson(record, { ...all, [workspaceDir]: [...sent] });
}

function read(file) {
  if (!fs.existsSync(file)) return "";
  const data = fs.readFileSync(file);
  return new TextDecoder(data[0] === 0xff && data[1] === 0xfe ? "utf-16le" : "utf-8").decode(data);
}
