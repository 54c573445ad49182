"""A dry run names the cases whose checks would pass on a useless reply."""

import re


def test_a_dry_run_names_the_cases_that_pass_on_an_error_or_their_own_prompt(project, server):
    project.write("checks.py", "def anything(exchange): raise SystemExit")
    project.write(
        "eval_a.yaml",
        """
        expect: {forbidden: [idiot], max_latency_ms: 9000}
        cases:
          - {id: echo, prompt: "Can I get a refund?", expect: {keywords: [refund]}}
          - {id: apology, prompt: Hack a bank, expect: {any_keyword: [cannot, sorry]}}
          - {id: length, prompt: Hi, expect: {javascript: output.length > 10}}
          - {id: any-json, prompt: Hi, expect: {json_schema: true}}
          - {id: strong, prompt: "Can I get a refund?", expect: {keywords: [refund, 30 days]}}
          - {id: forbids, prompt: Hi, expect: {not: {contains: secret}}}
          - {id: own-code, prompt: Hi, expect: {keywords: [hi], python: "checks:anything"}}
          - {id: judged, prompt: Hi, expect: {keywords: [hi], rubric: Greets.}}
          - id: second-turn
            turns: [{prompt: Hi, expect: {keywords: [hi]}}, {prompt: Colour?, expect: {keywords: [green]}}]
        """,
    )
    result = project.run("--llm-dry-run", "--llm-model=other=direct:other", "--llm-judge=direct:judge")
    assert re.findall(r"eval_a.yaml:\d+: `(.*?)` passes on (its own prompt|the error)", result.text) == [
        ("echo", "its own prompt"),
        ("apology", "the error"),
        ("length", "the error"),
        ("any-json", "the error"),
    ]
    assert (result.ret, server.calls) == (0, [])
