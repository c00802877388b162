// Supermemory's adapters in Mastra and VoltAgent, with a scripted model. It prints what the model was told in the first
// call and in a later conversation.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { Agent as MastraAgent } from "@mastra/core/agent";
import { withSupermemory as forMastra } from "@supermemory/tools/mastra";
import { withSupermemory as forVoltAgent } from "@supermemory/tools/voltagent";
import { Agent as VoltAgent } from "@voltagent/core";
import Supermemory from "supermemory";

const { SUPERMEMORY_BASE_URL: baseUrl, SUPERMEMORY_API_KEY: apiKey } = process.env;
const client = new Supermemory({ baseURL: baseUrl, apiKey });
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
const prompts = [];
const model = {
  specificationVersion: "v2",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  async doGenerate({ prompt }) {
    prompts.push(JSON.stringify(prompt));
    return { content: [{ type: "text", text: "Noted." }], finishReason: "stop", usage, warnings: [] };
  },
  async doStream({ prompt }) {
    prompts.push(JSON.stringify(prompt));
    const text = [{ type: "text-start" }, { type: "text-delta", delta: "Noted." }, { type: "text-end" }];
    const parts = [...text.map((part) => ({ id: "1", ...part })), { type: "finish", finishReason: "stop", usage }];
    return { stream: ReadableStream.from(parts) };
  },
};
const config = { id: "helper", name: "helper", instructions: "Be brief.", model };
const frameworks = {
  mastra(options) {
    const agent = new MastraAgent(forMastra(config, options));
    return { generate: (text) => agent.generate(text), stream: (text) => agent.stream(text) };
  },
  voltagent(options) {
    const agent = new VoltAgent(forVoltAgent({ agentConfig: config, ...options }));
    return { generate: (text) => agent.generateText(text), stream: (text) => agent.streamText(text) };
  },
};

async function learned(containerTag, count) {
  for (let tries = 0; (await client.profile({ containerTag })).profile.static.length < count; tries++) {
    assert.ok(tries < 400, `${containerTag} did not learn memory ${count}`);
    await pause(50);
  }
}

const told = {};
for (const [containerTag, start] of Object.entries(frameworks)) {
  const options = { containerTag, mode: "full", baseUrl, apiKey };
  const first = start({ ...options, customId: "one" });
  prompts.length = 0;
  await first.generate("I live in Porto.");
  await learned(containerTag, 1);
  let answer = "";
  for await (const part of (await first.stream("I am allergic to walnuts.")).textStream) answer += part;
  assert.equal(answer, "Noted.");
  await learned(containerTag, 2);
  await start({ ...options, customId: "two" }).generate("What should I cook?");
  told[containerTag] = [prompts[0], prompts.at(-1)];
}
console.log(JSON.stringify(told));
process.exit(0);
