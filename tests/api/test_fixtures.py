"""`llm`, `llm_target` and the `llm` marker."""

import pytest

from tests.support.scripted import Raw


def test_a_python_test_runs_once_per_model_unless_it_picks_its_own(project, server):
    project.write(
        "test_it.py",
        """
        import pytest

        def test_all(llm):
            reply = llm("Paris", system="Be brief.")
            assert "Paris" in reply.text
            reply.expect(keywords=["Paris"], words={"max": 3}, not_={"contains": "Lyon"})

        @pytest.mark.llm(models=["direct:own"])
        def test_own(llm):
            assert llm.name == "direct:own"
            llm("hi")
        """,
    )
    result = project.run("--llm-model=direct:two")
    assert list(result.junit_kinds) == ["test_all[direct:two]", "test_all[bot]", "test_own[direct:own]"]
    result.assert_outcomes(passed=3)
    assert [call.model for call in server.calls] == ["two", "bot", "own"]


def test_a_failed_check_is_a_failure_and_a_failed_call_an_error_even_under_xfail(project, server):
    server.script = lambda call: Raw(400) if call.prompt == "down" else call.prompt
    project.write(
        "test_it.py",
        """
        import pytest

        def test_check(llm):
            llm("Lyon").expect(keywords="Paris")

        @pytest.mark.xfail
        def test_call(llm):
            llm.batch(["up", "down"])

        def test_misspelt(llm):
            llm("Lyon").expect(keyword="Paris")

        def test_nothing(llm):
            llm("Lyon").expect()

        def test_caught(llm):
            from pytest_llmeval import CallError
            with pytest.raises(CallError):
                llm("down")
        """,
    )
    result = project.run()
    assert list(result.junit_kinds.values()) == ["failure", "error", "error", "error", "passed"]
    assert list(result.outcomes.values()) == ["FAIL", "ERROR", "ERROR", "ERROR", "PASS"]
    assert "Did you mean `keywords`?" in result.text
    assert "src/pytest_llmeval" not in result.text


def test_batch_is_concurrent_and_in_order(project, server):
    server.delay = 0.05
    server.hold_until(3)
    project.write(
        "test_it.py", "def test_it(llm):\n    assert [r.text for r in llm.batch(list('abcdef'))] == list('abcdef')"
    )
    project.run("--llm-concurrency=3").assert_outcomes(passed=1)
    assert server.peak == 3


def test_an_override_runs_once_under_its_own_name(project, server):
    project.write(
        "conftest.py",
        """
        import pytest

        def my_bot(prompt):
            return prompt

        @pytest.fixture(scope="session")
        def llm_target():
            return my_bot
        """,
    )
    project.numbered(2)
    project.write("test_it.py", "def test_it(llm):\n    assert llm('x').text == 'x'")
    for models in (["-o", "llm_model=direct:a\ndirect:b"], []):
        result = project.run(*models, model=None)
        result.assert_outcomes(passed=3)
        assert {record["model"] for record in result.records} == {"my_bot"}
    assert not server.calls


@pytest.mark.parametrize("scope", ["function", "session"])
def test_an_override_can_build_on_the_chosen_models(project, scope):
    project.write(
        "conftest.py",
        f"""
        import pytest

        @pytest.fixture(scope="{scope}")
        def llm_target(llm_target):
            return lambda prompt: prompt if llm_target.name == "good" else "no"
        """,
    )
    project.numbered(3)
    records = project.run("--llm-model=good=direct:a", model="bad=direct:b").records
    assert sorted((r["model"], r["outcome"]) for r in records) == [("bad", "FAIL")] * 3 + [("good", "PASS")] * 3


def test_an_override_can_give_names_settings_or_a_target(project, server):
    project.write(
        "conftest.py",
        """
        import pytest
        from pytest_llmeval import Reply, Target

        class Echo(Target):
            async def send(self, request):
                return Reply(request.prompt)

        @pytest.fixture(scope="session", params=["direct:a", {"type": "direct", "model": "b"}, Echo()], ids="xyz")
        def llm_target(request):
            return request.param
        """,
    )
    project.numbered(2)
    result = project.run(model=None)
    result.assert_outcomes(passed=6)
    assert {record["model"] for record in result.records} == {"direct:a-x", "b-y", "Echo-z"}
    assert sorted(call.model for call in server.calls) == ["a", "a", "b", "b"]


def test_a_fixture_that_changes_the_environment_changes_the_target(project, server):
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: '${WHICH}'}}")
    project.write(
        "test_it.py",
        """
        import pytest

        @pytest.mark.parametrize("which", "ab")
        def test_it(llm, monkeypatch, which):
            monkeypatch.setenv("WHICH", which)
            llm("hi")
        """,
    )
    project.run(model="bot")
    assert [call.model for call in server.calls] == ["a", "b"]


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
@pytest.mark.parametrize(("second", "outcome"), [("no", "FAIL"), (Raw(400), "ERROR")])
def test_subtests_make_one_record_with_every_reply_and_the_worst_outcome(project, server, second, outcome):
    server.in_turn("yes", second, "yes")
    project.write(
        "test_it.py",
        """
        def test_it(llm, subtests):
            for prompt in "abc":
                with subtests.test(prompt):
                    llm(prompt).expect(keywords="yes")
        """,
    )
    result = project.run()
    assert (result.ret, result.record["outcome"], len(result.record["samples"][0]["turns"])) == (1, outcome, 3)


def test_xfail_swallows_no_call_error_in_a_teardown(project, server):
    server.in_turn(Raw(400))
    project.write(
        "test_it.py",
        """
        import pytest

        @pytest.fixture
        def farewell(llm):
            yield
            llm("bye")

        @pytest.mark.xfail
        def test_it(farewell):
            assert False
        """,
    )
    assert project.run().ret == 1


def test_passages_are_joined_and_other_values_are_refused(project, server):
    project.write(
        "test_it.py",
        """
        import pytest

        def test_passages(llm):
            llm("Hi", context=["one", "two"]).expect(keywords="absent", evidence=("three",))

        @pytest.mark.parametrize("name", ["system", "context", "tools"])
        def test_file(llm, name):
            llm("Hi", **{name: {"file": "a.txt"}})
        """,
    )
    result = project.run()
    assert list(result.outcomes.values()) == ["FAIL", "ERROR", "ERROR", "ERROR"]
    assert server.prompts == ["one\n\ntwo\n\nHi"]
    assert "`context` must be text" in result.text


def test_a_list_or_a_mapping_as_the_context_reaches_the_target_as_text(project):
    project.write("bot.py", "def answer(prompt, context): return repr(context or '')")
    project.write(
        "test_a.py",
        """
        import pytest

        @pytest.mark.parametrize(("context", "text"), [(["a", "b"], "a\\n\\nb"), ([], ""), ({"a": 1}, '{"a": 1}')])
        def test_it(llm, context, text):
            assert llm("Hi", context=context).text == repr(text)
        """,
    )
    result = project.run(model="python:bot:answer")
    result.assert_outcomes(passed=3)
    assert "could not be written" not in result.text
