"""A session of Hermes's own Supermemory provider. It prints what the provider's calls gave."""

import json
import os
import time

from plugins.memory.supermemory import SupermemoryMemoryProvider

provider = SupermemoryMemoryProvider()
provider.initialize("session-1", hermes_home=os.environ["HOME"])


def tool(name, **arguments):
    return json.loads(provider.handle_tool_call(f"supermemory_{name}", arguments))


stored = tool("store", content="I am allergic to walnuts.")
provider.on_session_end([{"role": "user", "content": "I moved to Porto."}, {"role": "assistant", "content": "Good."}])
for _ in range(600):
    if "Porto" in tool("profile")["profile"]:
        break
    time.sleep(0.05)
found, forgot = tool("search", query="walnuts")["results"], tool("forget", query="walnuts")
print(
    json.dumps({"stored": stored, "found": found, "forgot": forgot, "context": provider.prefetch("Where do I live?")})
)
