// @supermemory/tools in the Vercel AI SDK, with a scripted model. It takes the server only as `baseUrl`.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { supermemoryTools, withSupermemory } from "@supermemory/tools/ai-sdk";
import { createClaudeMemoryTool } from "@supermemory/tools/claude-memory";
import { withSupermemory as forOpenAI } from "@supermemory/tools/openai";
import { generateText, stepCountIs, streamText } from "ai";
import OpenAI from "openai";

const { SUPERMEMORY_BASE_URL: baseUrl, SUPERMEMORY_API_KEY: apiKey } = process.env;
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
const [prompts, script] = [[], []];
const model = {
  specificationVersion: "v2",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  async doGenerate({ prompt }) {
    prompts.push(JSON.stringify(prompt));
    const call = script.shift();
    const content = [call ? { type: "tool-call", toolCallId: "1", ...call } : { type: "text", text: "Noted." }];
    return { content, finishReason: call ? "tool-calls" : "stop", usage, warnings: [] };
  },
  async doStream({ prompt }) {
    prompts.push(JSON.stringify(prompt));
    const text = [{ type: "text-start" }, { type: "text-delta", delta: "In Porto." }, { type: "text-end" }];
    const parts = [...text.map((part) => ({ id: "1", ...part })), { type: "finish", finishReason: "stop", usage }];
    return { stream: ReadableStream.from(parts) };
  },
};
const tools = supermemoryTools(apiKey, { baseUrl, containerTags: ["ana"] });

async function use(toolName, input) {
  script.push({ toolName, input: JSON.stringify(input) });
  const { steps } = await generateText({ model, tools, prompt: "Go.", stopWhen: stepCountIs(2) });
  const { output } = steps[0].toolResults[0];
  assert.ok(output.success, output.error);
  return output;
}

async function done(count) {
  for (;;) {
    const { documents } = await use("documentList", {});
    if (documents.filter((row) => row.status === "done").length === count) return documents;
    await pause(50);
  }
}

const options = { containerTag: "ana", mode: "full", baseUrl, apiKey, skipMemoryOnError: false };
await generateText({ model: withSupermemory(model, { ...options, customId: "one" }), prompt: "I moved to Porto." });
await done(1);
const second = streamText({ model: withSupermemory(model, { ...options, customId: "two" }), prompt: "Where do I live?" });
assert.equal(await second.text, "In Porto.");
assert.match(JSON.parse(prompts.at(-1))[0].content, /Porto/);

await use("addMemory", { memory: "I am allergic to walnuts." });
const { document } = await use("documentAdd", { content: "The quokka naps at noon.", title: "Zoo" });
assert.equal((await done(4))[0].metadata.title, "Zoo");
const [allergy] = (await use("searchMemories", { informationToGet: "allergy to nuts" })).results;
assert.ok((await use("getProfile", {})).profile.static.includes(allergy.memory));
await use("memoryForget", { memoryId: allergy.id });
await use("documentDelete", { documentId: document.id });
await use("documentDelete", { documentId: "two" });
assert.equal((await use("searchMemories", { informationToGet: "walnuts quokka" })).count, 0);
await done(2);

const notes = createClaudeMemoryTool(apiKey, { baseUrl, containerTags: ["ana"] });
const path = "/memories/plan.md";
for (const command of [
  { command: "create", path, file_text: "one\ntwo" },
  { command: "str_replace", path, old_str: "two", new_str: "three" },
]) {
  assert.equal((await notes.handleCommand(command)).error, undefined);
}
assert.equal((await notes.handleCommand({ command: "view", path })).content, "   1\tone\n   2\tthree");
assert.match((await notes.handleCommand({ command: "view", path: "/memories" })).content, /plan\.md/);
assert.ok((await notes.handleCommand({ command: "delete", path })).success);

// OpenAI's client, whose requests end in this function.
async function answer(url, { body }) {
  prompts.push(body);
  return Response.json({ id: "1", output: [], choices: [{ message: { role: "assistant", content: "Noted." } }] });
}
const openai = (customId) =>
  forOpenAI(new OpenAI({ apiKey: "none", baseURL: baseUrl, fetch: answer }), { ...options, customId });
await openai("three").chat.completions.create({ model: "m", messages: [{ role: "user", content: "I play the cello." }] });
await done(3);
await openai("four").responses.create({ model: "m", input: "What do I play?" });
assert.match(JSON.parse(prompts.at(-1)).instructions, /plays the cello/);
console.log("finished");
