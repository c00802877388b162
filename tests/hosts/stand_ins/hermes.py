"""Calls the installed provider as Hermes does: a JSON list on each line, a step and its arguments, and a line back."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

home, found = Path(sys.argv[1]), []
sys.modules["agent.memory_provider"] = SimpleNamespace(MemoryProvider=object)
sys.modules["hermes_constants"] = SimpleNamespace(get_hermes_home=lambda: home)
sys.path.insert(0, str(home / "plugins"))
__import__("rotulus").register(SimpleNamespace(register_memory_provider=found.append))
[provider] = found
provider.initialize("s1", agent_context="primary")


def edit(old, new):
    action = "replace" if old and new else "add" if new else "remove"
    provider.on_memory_write(action, "memory", new, {"old_text": old[5:]} if old else {})


steps = {
    "tools": lambda: {tool["name"]: tool["parameters"] for tool in provider.get_tool_schemas()},
    "call": lambda name, arguments: json.loads(provider.handle_tool_call(name, arguments)),
    "before": lambda said: [provider.system_prompt_block(), provider.prefetch(said)],
    "after": provider.sync_turn,
    "schedule": lambda: provider.initialize("s2", agent_context="cron"),
    "edit": edit,
}
for line in sys.stdin:
    step, *arguments = json.loads(line)
    print(json.dumps(steps[step](*arguments)), flush=True)
provider.shutdown()
