// Calls a plugin as OpenCode does, and prints what the model would see.
import { pathToFileURL } from "node:url"

const [file, directory] = process.argv.slice(2)
const [plugin] = Object.values(await import(pathToFileURL(file)))
const hooks = await plugin({ directory, worktree: directory })

async function prompt(sessionID, text) {
  const parts = [{ id: "prt_01", sessionID, messageID: "msg_01", type: "text", text }]
  await hooks["chat.message"]({ sessionID }, { message: { id: "msg_01", sessionID }, parts })
  return parts
}

async function bash(command, output, exit) {
  const call = { tool: "bash", sessionID: "ses_1", callID: command }
  try {
    await hooks["tool.execute.before"](call, { args: { command } })
  } catch (error) {
    return error.message
  }
  const result = { title: command, output, metadata: { exit } }
  await hooks["tool.execute.after"](call, result)
  return result.output
}

const config = {}
await hooks.config(config)
for (const info of [{ id: "ses_1" }, { id: "ses_2", parentID: "ses_1" }]) {
  await hooks.event({ event: { type: "session.created", properties: { info } } })
}
const seen = {
  config,
  first: await prompt("ses_1", "Hello"),
  second: await prompt("ses_1", "Go on"),
  subagent: await prompt("ses_2", "Look around"),
  failed: await bash("make kiosk", "error: linker zigcc not found in the toolchain", 2),
  pushed: await bash("git push origin main", "pushed", 0),
  listed: await bash("ls", "a b", 0),
}
console.log(JSON.stringify(seen))
