import asyncio

from rotulus import MemoryTools

ANSWERS = ("Enjoy Porto.", "You told me.")


def test_microsoft_agent_framework(manual):
    from agent_framework import BaseChatClient, ChatResponse, Message

    heard = []

    class Scripted(BaseChatClient):
        async def _inner_get_response(self, *, messages, stream, options, **_):
            heard.append(options.get("instructions", ""))
            return ChatResponse(messages=[Message("assistant", [ANSWERS[len(heard) - 1]])])

    manual.run("Microsoft Agent Framework", model=Scripted())
    manual.check(*heard)


def test_openai_agents(manual):
    from agents import Runner, Session, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    steps = [[assistant_message(text)] for text in ANSWERS]
    steps += [[function_call("add_memory", {"text": "User likes tea."}, call_id="c1")], [assistant_message("Done.")]]
    model = ScriptedModel(steps)
    names = manual.run("OpenAI Agents", model=model)
    manual.check(*(call.system_instructions for call in model.calls))

    session, tools = names["session"], list(map(function_tool, MemoryTools(manual.memory).functions))
    asyncio.run(Runner.run(names["agent"].clone(tools=tools), "Note it.", session=session, run_config=names["config"]))
    assert model.calls[2].system_instructions == model.calls[3].system_instructions
    assert manual.memory.memories()[-1].text == "User likes tea." and not manual.saved("tea")
    assert isinstance(session, Session) and asyncio.run(session.pop_item())["role"] == "assistant"
    asyncio.run(session.clear_session())
    assert asyncio.run(session.get_items()) == []


def test_pydantic_ai(manual):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.toolsets import FunctionToolset

    heard, parts = (
        [],
        [*map(TextPart, ANSWERS), ToolCallPart("add_memory", {"text": "User likes tea."}), TextPart("Ok.")],
    )

    def answer(messages, info):
        heard.append(info.instructions)
        return ModelResponse([parts[len(heard) - 1]])

    agent = manual.run("Pydantic AI", model=FunctionModel(answer))["agent"]
    manual.check(*heard)

    manual.memory.remember("Refunds take five days.")
    agent.run_sync("How long do refunds take?", toolsets=[FunctionToolset(MemoryTools(manual.memory).functions)])
    assert heard[2] == heard[3] and "five days" in heard[2]
    assert manual.memory.memories()[-1].text == "User likes tea." and not manual.saved("tea")
