// Written by `rotulus hook install`, which overwrites it. `rotulus hook uninstall` removes it.
// It passes OpenCode's events to `rotulus hook run`. If that fails or is slow, OpenCode goes on as if it were not there.
import { spawn } from "node:child_process"

const SETTINGS = {}
const TIMEOUT_MS = 5000

function run(event) {
  return new Promise((resolve) => {
    const [program, ...words] = SETTINGS.hook
    const child = spawn(program, words, { stdio: ["pipe", "pipe", "ignore"], windowsHide: true })
    const timer = setTimeout(() => {
      child.kill()
      resolve("")
    }, TIMEOUT_MS)
    const finish = (reply) => {
      clearTimeout(timer)
      resolve(reply)
    }
    let output = ""
    child.stdout.on("data", (chunk) => (output += chunk))
    child.on("error", () => finish(""))
    child.on("close", () => finish(output))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })
}

export const Rotulus = async ({ directory }) => {
  const parents = new Map() // of subagents' sessions
  const starts = new Map() // why a session is due a digest; null once it has had one
  const callArguments = new Map() // older versions do not repeat them after the call

  async function send(name, session, fields = {}) {
    let top = session
    while (parents.has(top)) top = parents.get(top)
    const ids = { session_id: top, agent_id: top === session ? undefined : session }
    try {
      const reply = await run({ hook_event_name: name, cwd: directory, ...ids, ...fields })
      return JSON.parse(reply || "{}").hookSpecificOutput ?? {}
    } catch {
      return {}
    }
  }

  async function digest(session) {
    const source = starts.has(session) ? starts.get(session) : "resume"
    starts.set(session, null)
    if (!source) return ""
    return (await send(parents.has(session) ? "SubagentStart" : "SessionStart", session, { source })).additionalContext
  }

  return {
    async config(config) {
      config.mcp ??= {}
      config.mcp.rotulus ??= SETTINGS.server
    },

    async event({ event: { type, properties } }) {
      if (type === "session.created") {
        if (!starts.has(properties.info.id)) starts.set(properties.info.id, "startup")
        if (properties.info.parentID) parents.set(properties.info.id, properties.info.parentID)
      } else if (type === "session.compacted") {
        starts.set(properties.sessionID, "compact")
      } else if (type === "session.idle" && !parents.has(properties.sessionID)) {
        await send("Stop", properties.sessionID)
      } else if (type === "server.instance.disposed") {
        await send("SessionEnd", "")
      }
    },

    async "chat.message"(_, { message, parts }) {
      const session = message.sessionID
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (!typed.length) return
      const start = await digest(session)
      const reply = await send("UserPromptSubmit", session, { prompt: typed.map((part) => part.text).join("\n") })
      const text = [start, reply.additionalContext].filter(Boolean).join("\n")
      const ids = { id: `${parts.at(-1).id}r`, sessionID: session, messageID: message.id }
      if (text) parts.push({ ...ids, type: "text", synthetic: true, text })
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (!SETTINGS.tools.includes(tool)) return
      const reply = await send("PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      if (reply.permissionDecision) throw new Error(reply.permissionDecisionReason)
      callArguments.set(callID, args)
    },

    async "tool.execute.after"({ tool, sessionID, callID }, result) {
      const tool_input = callArguments.get(callID)
      callArguments.delete(callID)
      if (!tool_input || typeof result?.output !== "string") return
      const tool_response = { output: tool === "bash" ? result.output : "", exitCode: result.metadata?.exit }
      const reply = await send("PostToolUse", sessionID, { tool_name: tool, tool_input, tool_response })
      if (reply.additionalContext) result.output += `\n\n${reply.additionalContext}`
    },
  }
}
