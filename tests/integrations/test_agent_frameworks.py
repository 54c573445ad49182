"""Real agent frameworks, with the recipes that the docs show. Their model is a script that thinks and searches."""

import json
import re

import pytest

from tests.support.paths import ROOT
from tests.support.project import turn_of
from tests.support.providers import anthropic, output_message, responses_api, text
from tests.support.scripted import Raw
from tests.support.tool_scripts import calling, reasons, write_suite

DOCS = (ROOT / "docs/agents.md").read_text("utf-8")
TOOLS = '''
def lookup_order(order: str) -> str:
    """Gets an order's total."""
    return "Error: no such order" if order == "A0" else "40"

def refund(order: str) -> str:
    """Pays an order back."""
    return "done"

TOOLS = [lookup_order, refund]
'''
LANGCHAIN = """
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
agent = create_agent({}, TOOLS)
"""
AGENTS_SDK = """
import agents
agents.set_tracing_disabled(True)  # it would send traces to OpenAI
agents.set_default_openai_api("{}")
agent = agents.Agent("shop", model="bot", tools=[agents.function_tool(tool) for tool in TOOLS])
"""
PYDANTIC_AI = """
from pydantic_ai import Agent
agent = Agent("{}", tools=TOOLS)
"""
ANTHROPIC_LOOP = """
import anthropic

def answer(messages):
    while True:
        reply = anthropic.Anthropic().messages.create(model="bot", max_tokens=99, messages=messages)
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            return {"messages": messages}
        call = reply.content[-1]
        try:
            result = {"content": globals()[call.name](**call.input)}
        except TypeError:
            result = {"content": "That did not work.", "is_error": True}
        messages.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, **result}]})
"""
OPENLLMETRY = """
from opentelemetry.instrumentation.langchain import LangchainInstrumentor
LangchainInstrumentor().instrument()

async def answer(messages):
    return (await agent.ainvoke({"messages": messages}))["messages"][-1].text
"""
ADK = """
from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

class Scripted(BaseLlm):
    async def generate_content_async(self, request, stream=False):
        order = request.contents[0].parts[0].text
        calls = [Part.from_function_call(name=tool.__name__, args={"order": order}) for tool in TOOLS]
        yield LlmResponse(content=Content(role="model", parts=[Part(text="Done.")] if request.contents[1:] else calls))

async def answer(prompt):
    runner = InMemoryRunner(Agent(name="shop", model=Scripted(model="scripted"), tools=TOOLS))
    return (await runner.run_debug(prompt, quiet=True))[-1].content.parts[0].text
"""


def recipe(framework):
    return re.search(rf"(?s)# {framework}\n(.*?)```", DOCS)[1]


AGENTS = {
    "langgraph-chat": LANGCHAIN.format('ChatOpenAI(model="bot", use_responses_api=False)') + recipe("LangGraph"),
    "langgraph-responses": LANGCHAIN.format('ChatOpenAI(model="bot", use_responses_api=True)') + recipe("LangGraph"),
    "langgraph-anthropic": LANGCHAIN.format('ChatAnthropic(model="bot")') + recipe("LangGraph"),
    "langgraph-v1": LANGCHAIN.format('ChatAnthropic(model="bot", output_version="v1")') + recipe("LangGraph"),
    "agents-chat": AGENTS_SDK.format("chat_completions") + recipe("OpenAI Agents SDK"),
    "agents-responses": AGENTS_SDK.format("responses") + recipe("OpenAI Agents SDK"),
    "anthropic": ANTHROPIC_LOOP,
    "traced-pydantic-chat": PYDANTIC_AI.format("openai-chat:bot") + recipe("Pydantic AI"),
    "traced-pydantic-anthropic": PYDANTIC_AI.format("anthropic:bot") + recipe("Pydantic AI"),
    "traced-openllmetry-chat": LANGCHAIN.format('ChatOpenAI(model="bot", use_responses_api=False)') + OPENLLMETRY,
}


def model(call):
    """Answer as a scripted model, and require its reasoning to come back with each earlier call.

    Each prompt is a JSON list of calls to make, one in each step.
    """
    chat = call.body.get("input") or call.messages
    is_prompt = lambda message: message.get("role") == "user" and "tool_result" not in json.dumps(message)  # noqa: E731
    start = max(index for index, message in enumerate(chat) if is_prompt(message))
    content = chat[start]["content"]
    plan = json.loads(content if isinstance(content, str) else content[0]["text"])
    made, before = (len(set(re.findall(r"call_\d+", json.dumps(part)))) for part in (chat[start:], chat))
    if "completions" not in call.path and json.dumps(chat).count("sealed") < before:
        return Raw(400, {"error": {"message": "the reasoning did not come back"}})
    if "responses" in call.path and any(item.get("role") == "tool" or "tool_calls" in item for item in chat):
        return Raw(400, {"error": {"message": "these are items of the chat format"}})
    searches = plan == ["search"]
    step = None if searches or made == len(plan) else (*plan[made], f"call_{before}")
    if "completions" in call.path:
        return calling(step, said="Psst.") if step else "Done."
    return (in_responses_format if "responses" in call.path else in_anthropics_format)(step, searches, len(chat))


def in_responses_format(step, searches, number):
    items = [{"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "sealed"}]
    if searches:
        action = {"type": "search", "query": "x"}
        items.append({"type": "web_search_call", "id": "ws_1", "status": "completed", "action": action})
    items.append(output_message("Psst.", "commentary") if step else output_message("Done.", "final_answer"))
    if step:
        name, arguments, call_id = step
        items.append({"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": call_id})
    response = responses_api(*items)
    response.body["id"] = f"resp_{number}"
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    response.body["usage"] |= details
    return response


def in_anthropics_format(step, searches, number):
    blocks = [{"type": "thinking", "thinking": "A secret thought.", "signature": "sealed"}]
    if searches:
        blocks.append({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "x"}})
        blocks.append({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []})
    if not step:
        return anthropic("end_turn", *blocks, text("Done."))
    name, arguments, call_id = step
    call = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    return anthropic("tool_use", *blocks, text("Psst."), call)


def plan(*calls, **expect):
    return {"prompt": json.dumps(calls), "expect": expect}


def run(project, code, cases, *, traces):
    project.write("shop.py", TOOLS + code)
    write_suite(project, cases, targets={"bot": {"type": "python", "function": "shop:answer", "traces": traces}})
    return project.run(model="bot", subprocess=True)


@pytest.mark.parametrize("agent", AGENTS)
def test_recipe_works_for_several_turns_with_thinking_and_failing_tools(project, server, monkeypatch, agent):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "none")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
    server.script, server.delay = model, 0.05
    look, refund = ("lookup_order", {"order": "A1"}), ("refund", {"order": "A1"})
    requires = {"requires": {"refund": "lookup_order"}}
    turns = [
        plan(call, equals="Done.", forbidden=["secret"], tool_calls={"all": [wanted], "only": True, **requires})
        for call in (look, refund, refund)
        for wanted in [{"name": call[0], "arguments": call[1], "exact": True}]
    ]
    cases = {
        "turns": {"turns": turns},
        "error-result": plan(("lookup_order", {"order": "A0"}), refund, tool_calls=requires),
        "wrong-argument": plan(("lookup_order", {"id": "A1"}), refund, tool_calls=requires),
        "never": plan(refund, tool_calls={"never": [{"name": "refund", "arguments": {"order": "A1"}}]}),
        "beside-a-call": plan(look, forbidden=["psst"]),
    }
    if not agent.endswith("chat"):
        cases["search"] = plan("search", tool_calls={"never": ["web_search"]})
    written = [{"id": name, **case} for name, case in cases.items()]
    result = run(project, AGENTS[agent], written, traces=agent.startswith("traced"))
    assert result.outcomes == dict.fromkeys(cases, "FAIL") | {"turns": "PASS"}, reasons(result)
    assert turn_of(result.records[0])["tool_calls"][0]["result"] == "done"


@pytest.mark.parametrize(
    "setting",
    [("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY"), ("ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN", "1")],
)
def test_adk_parallel_calls_are_read_with_their_arguments(project, monkeypatch, setting):
    monkeypatch.setenv(*setting)
    wanted = [{"name": name, "arguments": {"order": "A1"}} for name in ("lookup_order", "refund")]
    cases = [
        {"id": order, "prompt": order, "expect": {"tool_calls": {"all": wanted, "only": True}}}
        for order in ("A1", "A2")
    ]
    result = run(project, ADK, cases, traces=True)
    assert result.outcomes == {"A1": "PASS", "A2": "FAIL"}, reasons(result)
