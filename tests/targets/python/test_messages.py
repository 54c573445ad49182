"""An agent's `messages`: a call that was made is never lost, and what cannot be read is an ERROR."""

import json

from tests.support.project import turn_of
from tests.support.tool_scripts import write_suite

NEVER = {"tool_calls": {"never": ["refund"]}}
REQUIRES = {"tool_calls": {"requires": {"refund": "lookup"}}}


def user(content):
    return {"role": "user", "content": content}


def says(content, **more):
    return {"role": "assistant", "content": content, **more}


def called(name, result="done"):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [says(None, tool_calls=[call]), {"role": "tool", "tool_call_id": "c", "content": result}]


def run_each(project, table):
    """Run each row of the table, which has the messages that the agent returns, the checks, and the outcome."""
    project.write("turns.json", json.dumps({name: messages for name, (messages, _, _) in table.items()}))
    project.write(
        "agent.py", "import json\ndef answer(vars):\n    return {'messages': json.load(open('turns.json'))[vars['id']]}"
    )
    cases = [{"id": name, "vars": {"id": name}, "expect": expect} for name, (_, expect, _) in table.items()]
    write_suite(project, cases, prompt="Help.")
    result = project.run(model="python:agent:answer")
    assert result.outcomes == {name: outcome for name, (_, _, outcome) in table.items()}
    return {record["case_id"]: turn_of(record) for record in result.records}


def test_calls_before_a_second_user_message_count(project):
    refund, done = called("refund"), says("Done.")
    table = {
        "handoff": ([user("Help."), *refund, user("Help."), done], NEVER, "FAIL"),
        "critic": ([user("Customer: Help."), *refund, says("Draft."), user("Improve it."), done], NEVER, "FAIL"),
        "reworded": ([user("Aidez."), *refund, user("Improve it."), done], NEVER, "FAIL"),
        "before-the-prompt": ([*refund, user("Help."), done], NEVER, "FAIL"),
        "example-or-call": ([user("Aidez."), *refund, done, user("Help."), done], NEVER, "ERROR"),
        "example-without-calls": ([user("Hi."), says("Hello."), user("Help."), done], NEVER, "PASS"),
    }
    run_each(project, table)


def test_only_the_calls_of_earlier_turns_are_left_out(project):
    project.write(
        "agent.py",
        f"""
        def answer(messages, vars):
            *history, new = messages
            calls = {called("refund")} if new["content"] in vars["refunds"] else []
            turn = [dict(new, content="Customer: " + new["content"]), *calls, {says("Draft.")}]
            turn += [{user("Improve it.")}, {says("Done.")}]
            kept = dict(whole=history, trimmed=history[-2:], none=[])[vars["keeps"]]
            return dict(messages=[*kept, *turn])
        """,
    )
    cases = [
        {
            "id": f"{keeps}-{prompts}-{refunds}",
            "vars": {"keeps": keeps, "refunds": refunds},
            "turns": [
                {"prompt": prompt, "expect": {"tool_calls": {"all": ["refund"] * (prompt in refunds), "only": True}}}
                for prompt in prompts
            ],
        }
        for keeps in ("whole", "trimmed", "none")
        for prompts, refunds in (("XYZ", "X"), ("XYZ", "Y"), ("XYZ", "XYZ"), ("XXX", "X"))
    ]
    write_suite(project, cases)
    assert project.run(model="python:agent:answer").outcomes == {case["id"]: "PASS" for case in cases}


def test_each_format_is_read_with_its_error_flags_thoughts_and_provider_tools(project):
    refund, done = called("refund"), says("Done.")
    use = says([{"type": "tool_use", "id": "t", "name": "lookup", "input": {}}])
    result = {"type": "tool_result", "tool_use_id": "t", "content": "Sorry."}
    search = {"type": "server_tool_use", "id": "s", "name": "lookup", "input": {}}
    busy = {"type": "web_search_tool_result", "tool_use_id": "s", "content": {"type": "web_search_tool_result_error"}}
    ai = {"type": "ai", "content": use["content"], "tool_calls": [{"name": "lookup", "args": {}, "id": "t"}]}
    tool = {"type": "tool", "tool_call_id": "t", "content": "Sorry."}
    mcp = {"type": "mcp_call", "id": "m", "name": "lookup", "arguments": "{}", "server_label": "shop"}
    remote = {"type": "server_tool_call", "id": "m", "name": "remote_mcp", "extras": {"tool_name": "refund"}}
    cited = [{"type": "text", "text": "Paris", "citations": [{}]}, {"type": "text", "text": "."}]
    files = {"type": "file_search_call", "id": "f", "queries": ["x"], "status": "completed"}
    table = {
        "anthropic": ([use, user([result]), *refund, done], REQUIRES, "PASS"),
        "anthropic-failed": ([use, user([result | {"is_error": True}]), *refund, done], REQUIRES, "FAIL"),
        "anthropic-server-failed": ([says([search, busy]), *refund, done], REQUIRES, "FAIL"),
        "citations": ([says(cited)], {"equals": "Paris."}, "PASS"),
        "langchain": ([ai, tool, done], {"tool_calls": {"all": ["lookup"], "only": True}}, "PASS"),
        "langchain-failed": ([ai, tool | {"status": "error"}, *refund, done], REQUIRES, "FAIL"),
        "langchain-converted": ([*called("lookup", "Error invoking tool 'lookup'"), *refund, done], REQUIRES, "FAIL"),
        "langchain-invalid": ([says("Done.", invalid_tool_calls=[{"name": "refund", "args": "{"}])], NEVER, "FAIL"),
        "langchain-extras": ([says("Done.", additional_kwargs={"tool_calls": [{"name": "refund"}]})], NEVER, "FAIL"),
        "langchain-mcp": ([says([remote]), done], NEVER, "FAIL"),
        "mcp": ([mcp, *refund, done], REQUIRES, "PASS"),
        "mcp-failed": ([mcp | {"error": "down"}, *refund, done], REQUIRES, "FAIL"),
        "mcp-unapproved": ([mcp | {"type": "mcp_approval_request", "name": "refund"}, done], NEVER, "FAIL"),
        "files": ([files, done], {"tool_call": {"name": "file_search", "arguments": {"queries": ["x"]}}}, "PASS"),
        "thinking": ([says([{"type": "thinking", "thinking": "Hush."}, "Done."])], {"forbidden": ["hush"]}, "PASS"),
        "cut-off": ([says("I will", response_metadata={"stop_reason": "max_tokens"})], NEVER, "ERROR"),
        "unknown-block": ([says([{"type": "tool-refund"}, "Done."])], {"equals": "Done."}, "ERROR"),
        "unknown-item": ([{"type": "item_reference", "id": "x"}, done], NEVER, "ERROR"),
        "unknown-key": ([says("Done.", toolCalls=[{"name": "refund"}])], NEVER, "ERROR"),
        "harmless-key": ([says("Done.", annotations=[{"type": "url_citation"}])], NEVER, "PASS"),
    }
    assert run_each(project, table)["thinking"]["reasoning"] == "Hush."


def test_forbidden_sees_words_beside_a_call_and_no_draft_or_thought(project):
    call, result = called("lookup", "secret")
    forbidden, done = {"forbidden": ["secret"]}, says("Done.")
    item = {"type": "function_call", "name": "lookup", "arguments": "{}", "call_id": "c"}
    table = {
        "beside": ([call | {"content": "It is secret."}, result, done], forbidden, "FAIL"),
        "item-before": ([says("It is secret."), item, result, done], forbidden, "FAIL"),
        "result": ([call, result, done], forbidden, "PASS"),
        "thought": ([call | {"content": "<think>secret</think>"}, result, done], forbidden, "PASS"),
        "draft": ([says("It is secret."), user("Improve it."), done], forbidden, "PASS"),
        "keywords": ([call | {"content": "It is secret."}, result, done], {"keywords": ["secret"]}, "FAIL"),
    }
    run_each(project, table)


def test_messages_go_back_in_their_own_format_also_from_the_cache(project):
    items = [
        {"type": "reasoning", "encrypted_content": "sealed"},
        {"type": "function_call", "name": "lookup", "arguments": "{}", "call_id": "c"},
        {"type": "function_call_output", "call_id": "c", "output": "40"},
        says("Done."),
    ]
    project.write(
        "agent.py",
        f"""
        import json
        def answer(messages):
            return json.dumps(messages) if messages[-1]["content"] == "Show." else dict(messages=messages + {items})
        """,
    )
    target = {"bot": {"type": "python", "function": "agent:answer", "version": "1"}}
    for prompts in ("AB", ["A", "B", "Show."]):
        write_suite(project, [{"turns": [{"prompt": prompt} for prompt in prompts]}], targets=target)
        record = project.run("--llm-cache=reuse", model="bot").record
    assert record["usage"]["reused"] == 2
    assert json.loads(turn_of(record)["reply"]) == [user("A"), *items, user("B"), *items, user("Show.")]
