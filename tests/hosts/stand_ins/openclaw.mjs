// Calls the installed plugin as OpenClaw does: a JSON list on each line, a step and its arguments, and a line back.

import fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const home = process.argv[2];
const load = (name) => import(pathToFileURL(join(home, "extensions/rotulus", name)));
const tools = {};
const hooks = {};
(await load("index.js")).default.register({
  pluginConfig: JSON.parse(fs.readFileSync(join(home, "openclaw.json"))).plugins.entries.rotulus.config,
  logger: console,
  registerTool: (tool) => (tools[tool.name] = tool),
  on: (name, handler) => (hooks[name] = handler),
});

const context = { runId: "0", sessionId: "s1", trigger: "user", workspaceDir: home };
const memory = join(home, "MEMORY.md");
const steps = {
  tools: () => Object.fromEntries(Object.values(tools).map((tool) => [tool.name, tool.parameters])),
  call: async (name, given) => JSON.parse((await tools[name].execute("1", given)).content[0].text),
  async before(prompt) {
    context.runId += "0";
    const added = await hooks.before_prompt_build({ prompt, messages: [] }, context);
    return [added.appendSystemContext ?? "", added.prependContext ?? ""];
  },
  after(_said, text) {
    void hooks.agent_end({ success: true, messages: [{ role: "assistant", content: [{ type: "text", text }] }] }, context);
  },
  schedule: () => void (context.trigger = "cron"),
  edit(old, fresh) {
    const text = fs.existsSync(memory) ? fs.readFileSync(memory, "utf8") : "# Memory\n";
    fs.writeFileSync(memory, text.replace(`- ${old}\n`, "") + (fresh && `- ${fresh}\n`));
    void hooks.agent_end({ success: false, messages: [] }, context);
  },
  entries: async (text) => (await load("mirror.js")).entries(text),
};
for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...given] = JSON.parse(line);
  console.log(JSON.stringify((await steps[step](...given)) ?? null));
}
await hooks.gateway_stop();
