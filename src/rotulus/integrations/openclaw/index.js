// Rotulus as OpenClaw's memory plugin. `rotulus host install openclaw` copies this folder into its extensions.

import { randomUUID } from "node:crypto";
import { join } from "node:path";

import { Link, readJson } from "./link.js";
import { mirror } from "./mirror.js";
import { answer, isFromPerson, request } from "./turns.js";

const OPEN_RUNS_MAX = 1000; // a run that is aborted may never end

export default {
  id: "rotulus",
  name: "Rotulus",
  description: "A wiki that a team of agents writes, reads and corrects, on a Rotulus server.",
  kind: "memory",

  register(api) {
    const warn = (message) => api.logger.warn(`Rotulus: ${message}`);
    const folder = api.pluginConfig?.folder;
    const connection = folder && readJson(join(folder, "connection.json"));
    if (!connection?.url || !connection.key) {
      warn("Its connection.json cannot be read. Run `rotulus host install openclaw`.");
      return;
    }
    const link = new Link(folder, connection, warn);
    offerTools(api, link);

    // The request is kept from before the prompt was built: afterwards it holds what was recalled, too.
    const requests = new Map();
    const runOf = (context) => context.runId ?? context.sessionKey;
    const told = (context, extra) => ({
      session_id: context.sessionId ?? context.sessionKey ?? "",
      extra: { workspace_id: connection.workspace, ...extra },
    });
    let toolsAreFresh = false;

    api.on("before_prompt_build", async (event, context) => {
      const said = request(event);
      if (said && isFromPerson(context) && !(context.runId && requests.has(context.runId))) {
        requests.set(runOf(context), said);
        if (requests.size > OPEN_RUNS_MAX) requests.delete(requests.keys().next().value);
      }
      const [digest, recalled, fresh] = await Promise.all([
        link.peek("/local/memory/digest"),
        said ? link.peek("/v1/hooks/pre_llm_call", told(context, { user_message: said })) : {},
        toolsAreFresh || link.refreshTools(),
      ]);
      toolsAreFresh = fresh;
      return { appendSystemContext: digest.text || undefined, prependContext: recalled.context || undefined };
    });

    // A gateway does not wait for this. A single run does, before its process ends.
    api.on("agent_end", async (event, context) => {
      const said = requests.get(runOf(context));
      if (said && event.success) {
        requests.delete(runOf(context));
        const extra = { user_message: said, assistant_response: answer(event.messages), trace_id: randomUUID() };
        link.post("/v1/hooks/post_llm_call", told(context, extra));
      }
      try {
        if (context.workspaceDir) mirror(link, folder, context.workspaceDir);
      } catch (error) {
        warn(`MEMORY.md is not mirrored: ${error.message}`);
      }
      await link.finish();
    });

    api.on("gateway_stop", () => link.finish());
  },
};

function offerTools(api, link) {
  for (const { name, description, inputSchema } of link.tools()) {
    api.registerTool({
      name,
      label: name,
      description,
      parameters: inputSchema,
      async execute(_id, parameters, signal) {
        const reply = await link.call(`/local/memory/tools/${encodeURIComponent(name)}`, parameters ?? {}, signal);
        return { content: [{ type: "text", text: JSON.stringify(reply) }], details: reply };
      },
    });
  }
}
