"""`traces: true`, on spans made with OpenTelemetry's own SDK. tests/integrations has a real framework's."""

import pytest

from tests.support.project import turn_of
from tests.support.tool_scripts import reasons, write_suite

AGENT = """
import asyncio, json, threading
from opentelemetry import trace

tracer = trace.get_tracer("shop")

def span(operation, **attributes):
    named = {f"gen_ai.{name.replace('_', '.')}": value for name, value in attributes.items()}
    return tracer.start_as_current_span(operation, attributes={"gen_ai.operation.name": operation, **named})

def tool(name, **arguments):
    with span("execute_tool", tool_name=name, tool_call_arguments=json.dumps(arguments), tool_call_result="ok"):
        pass

together = asyncio.Barrier(8)

async def crowd(prompt):
    with span("invoke_agent"):
        for name in ("lookup", "refund"):
            await together.wait()
            await asyncio.to_thread(tool, name, order=prompt)
    return "Done."

queue, started = asyncio.Queue(), []

async def work(queue):
    while True:
        name, done = await queue.get()
        tool(name)
        done.set()

async def through_a_worker(prompt, vars):
    own = vars["worker"] == "own"
    with span("invoke_agent"):
        jobs, done = asyncio.Queue() if own else queue, asyncio.Event()
        if own or not started:
            started.append(worker := asyncio.create_task(work(jobs)))
        await together.wait()
        jobs.put_nowait((prompt, done))
        await done.wait()
        await together.wait()
        if own:
            await asyncio.sleep(0.05 * (prompt == "lookup"))
            worker.cancel()
    return "Done."

def single(prompt):
    if prompt == "no-spans":
        return "Done."
    with span("invoke_agent"):
        if prompt == "own-thread":
            thread = threading.Thread(target=tool, args=["refund"])
            thread.start()
            thread.join()
        if prompt == "no-arguments":
            with span("execute_tool", tool_name="refund"):
                pass
        if prompt == "failed":
            try:
                with span("execute_tool", tool_name="lookup", tool_call_arguments="{}"):
                    raise KeyError("A1")
            except KeyError:
                pass
    return "Done."
"""
OWN_TRACING = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

def test_a_provider_can_still_be_set_and_gets_every_span(llm):
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    llm("no-arguments").expect(tool_calls=["refund"])
    assert trace.get_tracer_provider() is provider
    assert [span.name for span in exporter.get_finished_spans()] == ["execute_tool", "invoke_agent"]
"""


def traced(project, function):
    project.write("agent.py", AGENT)
    project.write("llmeval.yaml", f"targets: {{bot: {{type: python, function: 'agent:{function}', traces: true}}}}")


def test_cases_that_run_together_see_only_their_own_calls(project):
    traced(project, "crowd")
    wanted = [{"name": name, "arguments": {"order": "{{order}}"}} for name in ("lookup", "refund")]
    cases = [{"vars": {"order": f"A{number}"}} for number in range(8)]
    write_suite(
        project, cases, prompt="{{order}}", expect={"tool_calls": {"all": wanted, "ordered": True, "only": True}}
    )
    project.run(model="bot", subprocess=True).assert_outcomes(passed=8)


@pytest.mark.parametrize(("worker", "outcomes"), [("shared", ["ERROR"] * 8), ("own", ["PASS", "FAIL"] * 4)])
def test_tools_that_a_shared_worker_runs_are_an_error(project, worker, outcomes):
    traced(project, "through_a_worker")
    cases = [{"id": f"c{number}", "prompt": name} for number, name in enumerate(["lookup", "refund"] * 4)]
    write_suite(project, cases, vars={"worker": worker}, expect={"tool_calls": {"never": "refund"}})
    assert list(project.run(model="bot", subprocess=True).outcomes.values()) == outcomes


def test_incomplete_spans_never_pass_and_the_users_tracing_is_unchanged(project):
    traced(project, "single")
    cases = [{"id": name, "prompt": name} for name in ("none", "no-spans", "own-thread", "no-arguments", "failed")]
    write_suite(project, cases, expect={"tool_calls": {"never": [{"name": "refund", "arguments": {"order": "A1"}}]}})
    project.write("test_later.py", OWN_TRACING)
    result = project.run(model="bot", subprocess=True)
    assert list(result.outcomes.values()) == ["PASS", "ERROR", "ERROR", "FAIL", "PASS", "PASS"], result.text
    assert "Turn on the framework's instrumentation" in reasons(result)["no-spans"]
    assert "copy_context" in reasons(result)["own-thread"]
    assert turn_of(result.records[4])["tool_calls"][0]["error"] == "KeyError: 'A1'"
