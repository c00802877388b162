import asyncio
import time

from rotulus.integrations.core import without_block

ANSWERS = ("Enjoy Porto.", "You told me.")


def test_livekit_with_an_ordinary_model(manual):
    from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, llm

    heard = []

    class Stream(llm.LLMStream):
        async def _run(self):
            delta = llm.ChoiceDelta(role="assistant", content=ANSWERS[len(heard) - 1])
            self._event_ch.send_nowait(llm.ChatChunk(id="1", delta=delta))

    class Scripted(llm.LLM):
        def chat(self, *, chat_ctx, **_):
            heard.append("\n".join(one.text_content for one in chat_ctx.messages() if one.role == "system"))
            return Stream(self, chat_ctx=chat_ctx, tools=[], conn_options=DEFAULT_API_CONNECT_OPTIONS)

    session = manual.run("LiveKit", model=Scripted())["session"]
    manual.check(*heard)
    assert "rotulus-memory" not in str(session.history.to_dict())


def test_livekit_with_a_realtime_model(manual):
    from livekit.agents import AgentSession, llm

    from rotulus.integrations.livekit import RotulusAgent

    told = []

    def idle(name):
        async def wait(*_, **__):
            pass

        return wait if asyncio.iscoroutinefunction(getattr(llm.RealtimeSession, name)) else lambda *_, **__: None

    class Line(llm.RealtimeSession):
        locals().update({name: idle(name) for name in llm.RealtimeSession.__abstractmethods__})
        chat_ctx, tools = llm.ChatContext(), llm.ToolContext([])

        async def update_instructions(self, instructions):
            told.append(instructions)

    class Scripted(llm.RealtimeModel):
        def session(self, **_):
            return Line(self)

        async def aclose(self):
            pass

    async def talk():
        fields = llm.RealtimeCapabilities.__dataclass_fields__
        able = llm.RealtimeCapabilities(**{name: name.startswith("mutable") for name in fields})
        async with AgentSession(llm=Scripted(capabilities=able)) as session:
            await session.start(agent := RotulusAgent(instructions="Be brief.", workspace="ana"))
            deadline = time.monotonic() + 20
            while "Porto" not in "".join(told) and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
            for said in ("How long do refunds take?", "Thanks."):
                await agent.on_user_turn_completed(agent.chat_ctx.copy(), llm.ChatMessage(role="user", content=[said]))

    manual.memory.add_memory("User lives in Porto.")
    manual.memory.remember("Refunds take five days.")
    asyncio.run(talk())
    assert [("Porto" in text, "five" in text) for text in told[-3:]] == [(True, False), (True, True), (True, False)]
    assert {without_block(text) for text in told} == {"Be brief."}


def test_pipecat(manual):
    from pipecat.frames import frames
    from pipecat.processors.frame_processor import FrameProcessor
    from pipecat.tests.utils import SleepFrame, run_test

    heard = []

    class Scripted(FrameProcessor):
        async def process_frame(self, frame, direction):
            await super().process_frame(frame, direction)
            if not isinstance(frame, frames.LLMContextFrame):
                return await self.push_frame(frame, direction)
            heard.append("\n".join(m["content"] for m in frame.context.get_messages() if m["role"] == "system"))
            text = frames.LLMTextFrame(ANSWERS[len(heard) - 1])
            for answer in (frames.LLMFullResponseStartFrame(), text, frames.LLMFullResponseEndFrame()):
                await self.push_frame(answer)
            return None

    async def talk():
        names = await manual.arun("Pipecat", model=Scripted())
        first, second = (
            frames.LLMMessagesAppendFrame([{"role": "user", "content": said}], run_llm=True)
            for said in ("I moved to Porto.", "Where do I live?")
        )
        await run_test(
            names["pipeline"], frames_to_send=[first, SleepFrame(1), second, SleepFrame(1)], start_timeout=30
        )

    asyncio.run(talk())
    manual.check(*heard)
    assert manual.saved("told") == {("assistant", "You told me.")}
