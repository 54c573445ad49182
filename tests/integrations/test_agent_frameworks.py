"""Real agents of three frameworks, with the glue that the docs show. Their model is a scripted server."""

import re

import pytest

from tests.support.paths import ROOT
from tests.support.project import turn_of
from tests.support.tool_scripts import by_step, calling, write_suite

DOCS = (ROOT / "docs/agents.md").read_text("utf-8")
TOOLS = '''
def lookup_order(order: str) -> str:
    """Gets an order's total."""
    return "Error: no such order" if order == "A0" else "40"

def refund(order: str, amount: int) -> str:
    """Pays an amount back."""
    return "done"
'''
AGENTS = {
    "Pydantic AI": """
from pydantic_ai import Agent
Agent.instrument_all()
agent = Agent("openai-chat:bot", tools=[lookup_order, refund])
""",
    "LangGraph": """
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
agent = create_react_agent(ChatOpenAI(model="bot", use_responses_api=False), [lookup_order, refund])
""",
    "OpenAI Agents SDK": """
import agents
agents.set_tracing_disabled(True)  # it would send traces to OpenAI
agents.set_default_openai_api("chat_completions")
agent = agents.Agent("shop", model="bot", tools=[agents.function_tool(f) for f in (lookup_order, refund)])
""",
}


@pytest.mark.parametrize("framework", AGENTS)
def test_each_case_gets_its_own_trajectory(project, server, monkeypatch, framework):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    orders = [f"A{number}" for number in range(6)]
    steps = {
        order: [
            calling(("lookup_order", {"order": order})),
            calling(("refund", {"order": order, "amount": 40})),
            "Done.",
        ]
        for order in orders
    }
    by_step(server, steps)
    server.delay = 0.05
    if framework == "Pydantic AI":
        glue, target = "", {"function": "shop:agent.run", "traces": True}
    else:
        glue, target = re.search(rf"(?s)# {framework}\n(.*?)```", DOCS)[1], {"function": "shop:answer"}
    assert len([line for line in glue.splitlines() if line]) <= 5
    project.write("shop.py", TOOLS + AGENTS[framework] + glue)
    wanted = [{"name": name, "arguments": {"order": "{{order}}"}} for name in ("lookup_order", "refund")]
    rules = {"all": wanted, "only": True, "ordered": True, "requires": {"refund": "lookup_order"}}
    write_suite(
        project,
        [{"id": order, "vars": {"order": order}} for order in orders],
        prompt="{{order}}",
        expect={"equals": "Done.", "tool_calls": rules},
        targets={"bot": {"type": "python", **target}},
    )
    result = project.run(model="bot", subprocess=True)
    assert result.outcomes == {order: "FAIL" if order == "A0" else "PASS" for order in orders}, result.text
    assert "with no successful lookup_order before it" in result.records[0]["reason"]
    assert turn_of(result.records[1])["tool_calls"][1]["result"] == "done"
