"""Supermemory's wrapper around a scripted agent of Cartesia Line. It prints the context that each turn was given."""

import asyncio
import json
import os

from line.events import AgentSendText, AgentTextSent, UserTextSent, UserTurnEnded
from supermemory import AsyncSupermemory
from supermemory_cartesia import SupermemoryCartesiaAgent

URL = os.environ["SUPERMEMORY_BASE_URL"]
contexts = []


class Scripted:
    async def process(self, env, event, *, context=None):
        contexts.append(context)
        yield AgentSendText(text="Noted.")


async def call(custom_id, *sentences):
    agent = SupermemoryCartesiaAgent(agent=Scripted(), container_tag="ana", custom_id=custom_id, base_url=URL)
    history = []
    for sentence in sentences:
        history.append(said := UserTextSent(content=sentence))
        async for reply in agent.process(None, UserTurnEnded(content=[said], history=list(history))):
            history.append(AgentTextSent(content=reply.text))
        await asyncio.gather(*agent._background_tasks)


async def main():
    await call("one", "I live in Porto.", "I am allergic to walnuts.")
    client = AsyncSupermemory(base_url=URL)
    while (await client.documents.list_processing()).total_count:
        await asyncio.sleep(0.05)
    await call("two", "What should I cook?")
    print(json.dumps(contexts))


asyncio.run(main())
