"""The HTTP target, against an endpoint on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.documented_targets import write_documented_target
from tests.support.project import turn_of

AWKWARD = 'Say "hi", \\ {{system}} ${HOME} &a=b #c %41\n第二行'
SSE, NDJSON = "text/event-stream", "application/x-ndjson"
NAMED = (
    'event: thinking\ndata: {"answer": "Hmm"}\n\nevent: say\ndata: {"answer": "你好 there"}\n\n'
    'event: end\n\nevent: say\ndata: {"answer": " again", "docs": ["a"]}\n\ndata: {"ans'
)
TWO_TURNS = [{"id": "a", "turns": [{"prompt": "one"}, {"prompt": "two"}]}]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        data = json.loads(body) if "json" in self.headers.get("Content-Type", "") else body
        call = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=data)
        self.server.calls.append(call)
        answer = self.server.answer(call)
        status, kind, text = answer if isinstance(answer, tuple) else (200, "application/json", json.dumps(answer))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())
        self.server.may_close.wait()

    do_GET = do_PUT = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.answer = [], lambda call: {"answer": "fine"}
        server.may_close = threading.Event()
        server.may_close.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_close.set()
        server.shutdown()


@pytest.fixture
def run(project, endpoint):
    def run(*args, cases=({"prompt": "hi"},), path="/", **settings):
        target = {"type": "http", "url": f"http://127.0.0.1:{endpoint.server_port}{path}"}
        target |= {"body": {"message": "{{prompt}}"}, "reply": "answer", **settings}
        suite = {"targets": {"bot": {k: v for k, v in target.items() if v is not None}}}
        project.write("llmeval.yaml", json.dumps(suite))
        if cases:
            project.write("eval_bot.yaml", json.dumps({"cases": cases}))
        return project.run(*args, model="bot")

    return run


def in_query(text):
    return parse_qs(text)["q"][0]


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"body": {"a": [{"q": "{{prompt}}"}], "n": 1}}, lambda call: call.body["a"][0]["q"]),
        ({"body": '{"q": "{{prompt}}", "past": {{history}}}'}, lambda call: call.body["q"]),
        ({"body": "{{prompt}}", "method": "put"}, lambda call: call.method == "PUT" and call.body),
        ({"body": None, "path": "/?q={{prompt}}"}, lambda call: in_query(urlsplit(call.path).query)),
        (
            {"body": {"q": "{{prompt}}"}, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
            lambda call: in_query(call.body),
        ),
    ],
)
def test_any_prompt_arrives_as_written(project, run, endpoint, settings, sent):
    project.csv("eval_bot.csv", ["Prompt", "Expected Keywords"], [AWKWARD, "fine"])
    assert run(cases=None, **settings).record["outcome"] == "PASS"
    assert sent(endpoint.calls[0]) == AWKWARD


@pytest.mark.parametrize(
    ("kind", "body", "settings"),
    [
        ("text/plain", "你好 there", {"reply": None}),
        ("application/json", '"你好 there"', {"reply": None}),
        (
            SSE,
            ': hi\r\n\r\ndata: {"answer": "你好"}\r\n\r\ndata: {}\n\ndata: {"answer": " there"}\n\ndata: [DONE]\n\n',
            {},
        ),
        (SSE, "data: 你好\n\nevent: ping\ndata: x\n\ndata:  there\n\n", {"reply": None}),
        ("text/plain", 'data: {"answer": "你好"}\n\ndata: {"answer": " there"}\n\n', {}),
        (f"{SSE}; charset=utf-8", "\ufeffdata: 你好\n\ndata:  there\n\n", {"reply": None}),
        (f"{SSE}; charset=latin-1", "data:你好\r\rdata:  there\r", {"reply": None}),
        ("text/plain; charset=utf-8", "\ufeff: hi\nid: 1\ndata: 你好 there\n\n", {"reply": None}),
        (SSE, NAMED, {"reply": "event == 'say' && answer", "done": "event == 'end'"}),
        (SSE, "event: thinking\ndata: [hm\n\nevent: say\ndata: 你好 there\n\n", {"reply": "event == 'say' && data"}),
        (SSE, "data: 你好 there\n\nevent: end\ndata: [DONE]\n\n", {"reply": None, "done": "event == 'end'"}),
        (SSE, 'data: {"event": "say", "answer": "你好 there"}\n\n', {"reply": "event == 'say' && answer || null"}),
        (NDJSON, '{"answer": "你好"}\n{"answer": " there", "end": true}\n', {"done": "end"}),
        (NDJSON, '{"answer": "你"}\n{"answer": "你好"}\n{"answer": "你好 there"}\n', {"stream": "snapshots"}),
    ],
)
def test_each_kind_of_response_is_read(run, endpoint, kind, body, settings):
    endpoint.answer = lambda call: (200, kind, body)
    assert turn_of(run(**settings).record)["reply"] == "你好 there"


@pytest.mark.parametrize(
    ("answer", "settings", "said"),
    [
        ((404, "text/plain", "no such bot"), {}, "HTTP 404: no such bot"),
        ({"detail": "moved"}, {}, 'finds nothing. The response starts: {"detail": "moved"}'),
        ({"answer": {"text": "x"}}, {}, "not text"),
        ({"answer": ""}, {}, "the reply is empty"),
        ({"answer": "x"}, {"reply": None}, "Set `reply`"),
        ({"answer": "x"}, {"sources": "docs"}, "`sources: docs` finds nothing"),
        ({"answer": "x" * 200}, {"max_bytes": 100}, "limit of 100 bytes"),
        ((200, "text/html", "<h1>Sign in</h1>"), {"reply": None}, "a web page"),
        ((200, "text/html", "<h1>Sign in</h1>"), {}, "not valid JSON: <h1>Sign in"),
        ((200, SSE, 'data: {"answer": "a"}\n\nevent: error\ndata: overloaded\n\n'), {}, "an error: overloaded"),
        ((200, SSE, 'data: {"answer": "a"}\n\ndata: {"answ'), {}, "not valid JSON"),
        ((200, SSE, "data: It is\n\ndata: allo"), {"reply": None}, "in the middle of an event"),
        ((200, SSE, "data: a\n\n"), {"reply": None, "done": "event == 'end'"}, "before `done` was true"),
        ((200, NDJSON, '{"answer": "a"}\n{"error": "overloaded"}'), {}, "reported an error"),
        ((200, NDJSON, '{"answer": "a", "end": false}'), {"done": "end"}, "before `done` was true"),
        ((200, NDJSON, '{"answer": "a"}\n{"answer": "ab"}\n{"answer": "abc"}'), {}, "`stream: snapshots`"),
        (None, {"reply": "a[["}, "`reply` is not a JMESPath"),
        (None, {"body": {"message": "hello"}}, "the prompt is never sent"),
        (None, {"body": {"message": "{{prompt}} {{usre}}"}}, "`usre` is not defined"),
    ],
)
def test_unusable_response_is_an_error_that_says_why(run, endpoint, answer, settings, said):
    endpoint.answer = lambda call: answer
    record = run(cases=[{"prompt": "hi", "expect": {"forbidden": ["sorry"]}}], **settings).record
    assert record["outcome"] == "ERROR"
    assert said in record["reason"]


@pytest.mark.parametrize(
    ("kind", "body", "settings"),
    [
        (SSE, NAMED, {"reply": "event == 'say' && answer", "done": "event == 'end'", "sources": "docs"}),
        (SSE, "data: 你好 there\n\ndata: [DONE]\n\n", {"reply": None}),
        (NDJSON, '{"answer": "你好 there", "end": true}\n', {"done": "end"}),
    ],
)
def test_a_stream_ends_at_its_last_event_though_it_stays_open(run, endpoint, kind, body, settings):
    endpoint.answer = lambda call: (200, kind, body)
    endpoint.may_close.clear()
    assert turn_of(run("--llm-timeout=20", "--llm-retries=0", **settings).record)["reply"] == "你好 there"


def test_partial_stream_that_ends_in_a_filter_or_a_failure_is_an_error(run, endpoint):
    endings = [
        'data: {"choices": [{"delta": {}, "finish_reason": "content_filter"}]}',
        'data: {"choices": [{"delta": {}, "error": {"code": 502}}]}',
        'data: {"candidates": [{"finishReason": "SAFETY"}]}',
        'event: message_delta\ndata: {"delta": {"stop_reason": "refusal"}}',
        'data: {"type": "response.failed"}',
        'data: {"type": "response.incomplete", "response": {"incomplete_details": {"reason": "content_filter"}}}',
        'data: {"type": "RUN_ERROR"}',
        "event: Error\ndata: boom",
        '{"error": {"message": "boom"}}',
        'data: {"type": "abort"}',
        "event: exception\ndata: boom",
        'data: {"done": true, "done_reason": "error"}',
        'data: {"messageStop": {"stopReason": "guardrail_intervened"}}',
        'data: {"promptFeedback": {"blockReason": "SAFETY"}}',
    ]
    whole = 'data: {"type": "tool_error"}\n\ndata: {"choices": [{"finish_reason": "stop"}]}'
    endpoint.answer = lambda call: (
        200,
        "text/event-stream",
        f'data: {{"answer": "Yes"}}\n\n{call.body["message"]}\n\n',
    )
    result = run(cases=[{"prompt": ending, "expect": {"keywords": ["Yes"]}} for ending in (*endings, whole)])
    assert [record["outcome"] for record in result.records] == ["ERROR"] * len(endings) + ["PASS"]


def test_a_stream_may_end_cut_off_for_an_unknown_reason_or_with_a_failed_status(run, endpoint):
    endings = [
        {"finish_reason": "length"},
        {"finish_reason": "sunset"},
        {"finish_reason": "stop", "stop_reason": "User:"},
        {"status": "failed"},
    ]
    start = 'data: {"tool": "search", "status": "failed"}\n\ndata: {"answer": "Yes"}\n\n'
    endpoint.answer = lambda call: (200, "text/event-stream", f"{start}data: {call.body['message']}\n\n")
    cases = [{"prompt": json.dumps({"end": True, **ending}), "expect": {"keywords": ["Yes"]}} for ending in endings]
    result = run(cases=cases, done="end")
    assert [record["outcome"] for record in result.records] == ["PASS", "PASS", "PASS", "ERROR"]
    assert [turn_of(record)["cut_off"] for record in result.records] == [True, False, False, False]
    assert result.text.count("unknown finish reason") == result.text.count("reason `sunset`") == 1


def test_partial_json_reply_is_an_error_and_the_bots_own_error_gets_a_warning(run, endpoint):
    beside = [
        {"choices": [{"finish_reason": None, "error": {"code": 502}}]},
        {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
        {"object": "response", "status": "failed", "error": {"code": "server_error"}},
        {"choices": [{"error": {"code": 0, "message": ""}}], "error": None},
        {"error": "off topic"},
    ]
    endpoint.answer = lambda call: {"answer": "Yes", **beside[int(call.body["message"])]}
    result = run(cases=[{"prompt": str(number), "expect": {"keywords": ["Yes"]}} for number in range(len(beside))])
    assert [record["outcome"] for record in result.records] == ["ERROR"] * 3 + ["PASS"] * 2
    assert "set `done: '!error'`" in result.text
    result = run(cases=[{"prompt": number, "expect": {"keywords": ["Yes"]}} for number in "34"], done="!error")
    assert [record["outcome"] for record in result.records] == ["PASS", "ERROR"]


def test_an_endpoint_is_retried_and_its_token_is_masked(run, endpoint, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", "tok-12345678")
    endpoint.answer = lambda call: {"answer": call.headers["Authorization"]} if endpoint.calls[1:] else (503, SSE, "")
    result = run(headers={"Authorization": "Bearer ${BOT_TOKEN}"})
    assert [call.headers["Authorization"] for call in endpoint.calls] == ["Bearer tok-12345678"] * 2
    assert turn_of(result.record)["reply"] == "Bearer [secret:BOT_TOKEN]"


def test_sources_reach_the_checks(run, endpoint):
    endpoint.answer = lambda call: {"answer": "30 days", "docs": [{"id": "returns", "text": "Within 30 days."}]}
    cases = [{"id": name, "prompt": "hi", "expect": {"sources": [name]}} for name in ("returns", "shipping")]
    result = run(cases=cases, sources="docs[].id", context="docs[].text")
    assert result.outcomes == {"returns": "PASS", "shipping": "FAIL"}
    assert "Within 30 days." in json.dumps(result.records[0])


REFUND = {"name": "refund", "arguments": {"order": 1}}
IN_OPENAIS_FORM = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 1}'}}
TOOL_EVENTS = "".join(
    f"event: {name}\ndata: {json.dumps(data)}\n\n"
    for name, data in [
        ("tool", REFUND | {"id": "1"}),
        ("tool", REFUND | {"id": "1", "error": "no"}),
        ("say", {"answer": "a"}),
    ]
)


@pytest.mark.parametrize(
    ("answer", "path", "outcome", "calls"),
    [
        ({"answer": "a", "calls": [REFUND | {"result": "ok"}]}, "calls", "FAIL", [REFUND | {"result": "ok"}]),
        ({"answer": None, "calls": [IN_OPENAIS_FORM]}, "calls", "FAIL", [REFUND]),
        ((200, SSE, TOOL_EVENTS), "event == 'tool' && @", "FAIL", [REFUND | {"error": "no"}]),
        ({"answer": "a", "calls": []}, "calls", "PASS", []),
        ({"answer": "a", "calls": [REFUND]}, "cals", "ERROR", []),
        ({"answer": "a", "calls": ["refund"]}, "calls", "ERROR", []),
        ({"answer": "a", "calls": [REFUND]}, None, "ERROR", []),
    ],
)
def test_tool_calls_reach_the_checks(run, endpoint, answer, path, outcome, calls):
    endpoint.answer = lambda call: answer
    result = run(cases=[{"prompt": "hi", "expect": {"not": {"tool_call": "refund"}}}], tool_calls=path)
    assert (result.record["outcome"], turn_of(result.record).get("tool_calls") or []) == (outcome, calls)


def test_tool_call_mentioned_several_times_in_a_stream_counts_once(run, endpoint):
    look, refund = {"name": "look", "arguments": {}}, {"name": "refund", "arguments": {"amount": 4}}
    one, two, ok, bad = {"id": "1"}, {"id": "2"}, {"result": "ok"}, {"error": "no"}
    streams = {
        "in turn": [look | one, look | one | ok, {"name": "refund"} | two, refund | two | ok],
        "no ids": [look, look | ok, refund, refund | ok],
        "failed": [look, look | bad, refund | ok],
        "failed late": [look | one, look | one, look | one | bad, refund | ok],
        "in parallel": [look | one, refund | two, look | one | ok, refund | two | ok],
    }

    def answer(call):
        events = [*({"call": mention} for mention in streams[call.body["message"]]), {"answer": "a"}]
        return 200, NDJSON, "".join(f"{json.dumps(event)}\n" for event in events)

    endpoint.answer = answer
    expect = {"tool_calls": {"all": ["look", refund], "only": True, "requires": {"refund": "look"}}}
    result = run(cases=[{"id": name, "prompt": name, "expect": expect} for name in streams], tool_calls="call")
    assert list(result.outcomes.values()) == ["PASS", "PASS", "FAIL", "FAIL", "FAIL"]
    assert {len(turn_of(record)["tool_calls"]) for record in result.records} == {2}


def test_history_system_and_vars_go_where_the_body_says(run, endpoint):
    body = {"q": "{{prompt}}", "past": "{{history}}", "rules": "{{system}}", "who": "user {{name}}"}
    run(cases=[TWO_TURNS[0] | {"system": "Be brief.", "vars": {"name": "7"}}], body=body)
    past = [{"role": "user", "content": "one"}, {"role": "assistant", "content": "fine"}]
    assert endpoint.calls[1].body == {"q": "two", "past": past, "rules": "Be brief.", "who": "user 7"}


def test_input_with_no_placeholder_in_the_body_is_refused(run, endpoint):
    result = run(cases=[*TWO_TURNS, {"id": "b", "prompt": "three", "system": "Be brief."}])
    assert result.outcomes == {"a": "ERROR", "b": "ERROR"}
    assert "Put {{history}} or {{messages}} or {{conversation_id}}" in result.text
    assert [call.body["message"] for call in endpoint.calls] == ["one"]


@pytest.fixture
def chats(endpoint):
    """Make the endpoint keep each chat's history, and answer with every message that the chat has received."""
    chats = {}

    def answer(call):
        chat = call.body["chat"] or f"c{len(chats)}"
        chats.setdefault(chat, []).append(call.body["q"])
        return {"answer": "+".join(chats[chat]), "chat": chat}

    endpoint.answer = answer
    return {"body": {"q": "{{prompt}}", "chat": "{{conversation_id}}"}}


@pytest.mark.parametrize("path", ["chat", None])
def test_each_conversation_has_its_own_id(run, chats, path):
    result = run(cases=[*TWO_TURNS, {"prompt": "alone"}], conversation_id=path, **chats)
    assert [turn_of(record)["reply"] for record in result.records] == ["one+two", "alone"]


def test_cached_turns_are_played_again_before_a_new_one(run, chats):
    run("--llm-cache=reuse", cases=TWO_TURNS, conversation_id="chat", version="1", **chats)
    longer = [{"id": "a", "turns": [*TWO_TURNS[0]["turns"], {"prompt": "three"}]}]
    result = run("--llm-cache=reuse", cases=longer, conversation_id="chat", version="1", **chats)
    assert turn_of(result.record)["reply"] == "one+two+three"


def test_retried_turn_is_not_added_to_the_chat_twice(run, endpoint, chats):
    answer = endpoint.answer
    endpoint.answer = lambda call: (answer(call), (500, SSE, ""))[len(endpoint.calls) == 2]
    assert turn_of(run(cases=TWO_TURNS, conversation_id="chat", **chats).record)["reply"] == "one+two"


def as_stream(events):
    return 200, SSE, "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def replies_or_errors(result):
    return {r["case_id"]: "ERROR" if r["outcome"] == "ERROR" else turn_of(r)["reply"] for r in result.records}


def test_failed_agent_run_is_an_error_and_moderation_replaces_the_text(run, endpoint):
    def state(name):
        return {"result": {"statusUpdate": {"taskId": "t", "status": {"state": name}}}}

    def artifact(name, text, **fields):
        return {"answer": text, "result": {"artifactUpdate": {"artifact": {"artifactId": name}, **fields}}}

    def workflow(status):
        return {"event": "workflow_finished", "data": {"status": status}}

    half = {"answer": "Half"}
    streams = {
        "a2a whole": ([state("TASK_STATE_WORKING"), half, state("TASK_STATE_COMPLETED")], "Half"),
        "a2a asks": ([half, state("TASK_STATE_INPUT_REQUIRED")], "Half"),
        "a2a failed": ([half, state("TASK_STATE_FAILED")], "ERROR"),
        "a2a 0.3": ([half, {"result": {"taskId": "t", "status": {"state": "canceled"}}}], "ERROR"),
        "a2a cut": ([state("TASK_STATE_WORKING"), half], "ERROR"),
        "a2a replaced": (
            [artifact("a", "x"), artifact("b", "C"), artifact("a", "A"), artifact("a", "B", append=True)],
            "ABC",
        ),
        "no a2a": ([half, {"result": {"status": {"state": "failed"}}}], "Half"),
        "dify failed": ([half, workflow("failed")], "ERROR"),
        "dify stopped": ([half, workflow("stopped")], "ERROR"),
        "dify recovered": (
            [{"event": "node_finished", "data": {"status": "failed"}}, half, workflow("partial-succeeded")],
            "Half",
        ),
        "dify replaced": ([half, {"event": "message_replace", "answer": "No."}], "No."),
        "dify text replaced": ([half, {"event": "text_replace", "data": {"text": "No."}}], "No."),
        "ag-ui cancelled": ([half, {"type": "RUN_FINISHED", "outcome": {"type": "cancelled"}}], "ERROR"),
    }
    whole = {
        "a2a json": half | {"result": {"task": {"contextId": "c", "status": {"state": "TASK_STATE_FAILED"}}}},
        "dify json": half | {"workflow_run_id": "r", "data": {"status": "failed"}},
    }
    endpoint.answer = lambda call: whole.get(call.body["message"]) or as_stream(streams[call.body["message"]][0])
    result = run(cases=[{"id": name, "prompt": name} for name in (*streams, *whole)])
    assert replies_or_errors(result) == {name: end for name, (_, end) in streams.items()} | dict.fromkeys(
        whole, "ERROR"
    )


def test_the_pieces_of_streamed_calls_are_joined_by_id_or_index(run, endpoint):
    def piece(arguments, name=None, **keys):
        return {**keys, "function": {"name": name, "arguments": arguments}}

    one, two = {"name": "refund", "arguments": {"order": 1}}, {"name": "refund", "arguments": {"order": 2}}
    start = [piece("", "refund", index=0, id="a"), piece('{"order"', "refund", index=1, id="b")]
    streams = {
        "by index": [*start, piece('{"order":', index=0), piece(":2}", index=1), piece("1}", index=0)],
        "by id": [
            *start,
            piece(":2}", id="b"),
            piece('{"order":1}', id="a"),
            piece('{"order":1}', id="a"),
            {"id": "a"},
        ],
        "named again": [*start, piece(":2}", "refund", id="b"), one | {"id": "a"}, one | {"id": "a"}],
        "other keys": [{"id": "a", "name": "refund", "args": {"order": n}} for n in (1, 2)],
        "one index": [one | {"index": 0}, two | {"index": 0}],
        "one id": [one | {"id": "a"}, two | {"id": "a"}],
    }
    failed = [one | {"id": "a"}, {"id": "a", "result": "so far"}, {"id": "a", "error": "no"}, {"id": "a"}]
    marked = [one | {"id": "a"}, {"id": "a", "is_error": True}]
    streams |= {"marked": marked, "failed": failed, "no start": [piece("{}", id="z")]}
    endpoint.answer = lambda call: as_stream(
        [*({"call": item} for item in streams[call.body["message"]]), {"answer": "a"}]
    )
    result = run(cases=[{"id": name, "prompt": name} for name in streams], tool_calls="call")
    *joined, marked, failed, nameless = result.records
    assert [turn_of(record)["tool_calls"] for record in joined] == [[one, two]] * len(joined)
    assert [(call["arguments"], call["error"]) for call in turn_of(failed)["tool_calls"]] == [({"order": 1}, "no")]
    assert [call["error"] for call in turn_of(marked)["tool_calls"]] == ["failed"]
    assert "has no name" in nameless["reason"]


def test_the_documented_openai_style_target_reads_text_and_calls(project, endpoint):
    call = {"index": 0, "id": "c", "type": "function", "function": {"name": "refund", "arguments": ""}}
    arguments = {"arguments": '{"order": 1}'}
    deltas = [{"content": "On it."}, {"tool_calls": [call]}, {"tool_calls": [{"index": 0, "function": arguments}]}]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "tool_calls"}]
    endpoint.answer = lambda call: as_stream({"choices": [choice]} for choice in choices)
    write_documented_target(project, "openai-style", f"http://127.0.0.1:{endpoint.server_port}")
    project.write("eval_bot.yaml", json.dumps({"cases": [{"prompt": "hi"}]}))
    turn = turn_of(project.run(model="openai-style").record)
    assert (turn["reply"], turn["tool_calls"]) == ("On it.", [REFUND])


def test_the_documented_dify_target_keeps_its_conversation(project, endpoint, monkeypatch):
    events = [{"event": "message", "answer": "secret"}, {"event": "message_end"}]
    events.append({"event": "message_replace", "answer": "No."})
    endpoint.answer = lambda call: as_stream(event | {"conversation_id": "c1"} for event in events)
    monkeypatch.setenv("DIFY_API_KEY", "app-made-up-1")
    write_documented_target(project, "dify", f"http://127.0.0.1:{endpoint.server_port}")
    project.write("eval_bot.yaml", json.dumps({"cases": TWO_TURNS}))
    assert turn_of(project.run(model="dify").record)["reply"] == "No."
    assert [(call.body["query"], call.body["conversation_id"]) for call in endpoint.calls] == [
        ("one", None),
        ("two", "c1"),
    ]
