// The npm client, against the server that SUPERMEMORY_BASE_URL names.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import Supermemory, { toFile } from "supermemory";

const client = new Supermemory({ baseURL: process.env.SUPERMEMORY_BASE_URL });
const containerTag = "ana";

const note = await client.add({ content: "I am allergic to walnuts.", containerTag, customId: "n", metadata: { n: 1 } });
const file = await client.documents.uploadFile({
  file: await toFile(Buffer.from("# Café\r\n\r\nThe quokka naps at noon.", "latin1"), "zoo.md"),
  containerTags: JSON.stringify([containerTag]),
  metadata: JSON.stringify({ n: 2 }),
});
const batch = await client.documents.batchAdd({ documents: ["I play the cello.", "I live in Porto."], containerTag });
assert.deepEqual([note.status, batch.success, batch.failed], ["queued", 2, 0]);
while ((await client.documents.listProcessing()).totalCount) await pause(50);

const held = await client.documents.get(file.id);
assert.deepEqual([held.title, held.status, held.metadata, held.containerTags], ["Café", "done", { n: 2 }, ["ana"]]);
assert.ok(Date.parse(held.createdAt) <= Date.parse(held.updatedAt));
const filters = { AND: [{ key: "n", value: "2", filterType: "numeric", numericOperator: "<" }] };
const page = await client.documents.list({ containerTags: [containerTag], filters });
assert.deepEqual([page.memories.map((row) => row.customId), page.pagination.totalPages], [["n"], 1]);

const passages = await client.search.documents({ q: "quokka", containerTags: [containerTag] });
assert.deepEqual([passages.total, passages.results[0].documentId], [1, file.id]);
assert.match(passages.results[0].chunks[0].content, /naps at noon/);
const [memory] = (await client.search.memories({ q: "allergy to nuts", containerTag })).results;
assert.match(memory.memory, /allergic to walnuts/);
assert.ok(memory.similarity >= 0.6 && (await client.profile({ containerTag })).profile.static.includes(memory.memory));

const newer = await client.memories.updateMemory({ containerTag, id: memory.id, newContent: "I am allergic to pecans." });
assert.deepEqual([newer.version, newer.parentMemoryId], [2, memory.id]);
assert.deepEqual(await client.memories.forget({ containerTag, id: newer.id }), { id: newer.id, forgotten: true });
await client.documents.update(file.id, { content: "The quokka woke." });
assert.equal((await client.documents.get(file.id)).content, "The quokka woke.");
await client.documents.delete("n");
await assert.rejects(client.documents.get(note.id), Supermemory.NotFoundError);
await assert.rejects(client.add({ content: "", containerTag }), { status: 400, message: /empty/ });
console.log("finished");
