// What a person said and what was answered, without all that OpenClaw and its plugins put around it.

const CONTEXT_BLOCK = /^.*⟦openclaw:ctx⟧[ \t]*(?:\n```json\n[^]*?\n```|(?:\n.+)*)\n*/gm;
const TIME_STAMP = /^\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]*\] */;
const SILENCE = "NO_REPLY";

/** Heartbeats, schedules and other sessions also start runs, and their prompts are nobody's words. */
export function isFromPerson(context) {
  const kind = context.inputProvenance?.kind ?? "external_user";
  return kind === "external_user" && (context.trigger ?? "user") === "user" && !/(^|:)subagent:/.test(context.sessionKey);
}

export function request(event) {
  const text = event.currentUserMessage ?? event.prompt ?? "";
  return text.trimStart().replace(TIME_STAMP, "").replace(CONTEXT_BLOCK, "").trim().replace(TIME_STAMP, "");
}

export function answer(messages) {
  const last = messages.findLast((message) => ["user", "assistant"].includes(message?.role));
  const content = last?.role === "assistant" ? (last.content ?? "") : "";
  const parts = typeof content === "string" ? [content] : content.flatMap((part) => (part.type === "text" ? part.text : []));
  const text = parts.join("\n").trim();
  return text === SILENCE ? "" : text;
}
