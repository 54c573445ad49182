"""pytest-xdist: no call twice, the same results, one set of reports."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval.plugin.xdist.scheduling import block_ends
from tests.support.scripted import Raw


@pytest.mark.parametrize("mode", ["load", "loadscope", "loadfile", "loadgroup", "worksteal"])
def test_each_dist_mode_gives_the_same_results_as_a_serial_run(project, server, mode):
    server.script = lambda call: Raw(400) if call.prompt == "say w7" else call.prompt
    project.numbered(20, failing=[3])
    project.write("eval_b.yaml", "cases: [{id: kept, prompt: kept}, {id: left, prompt: left, skip: yes}]")
    project.write("test_it.py", "def test_model(llm): llm('python')\ndef test_plain(): pass")
    result = project.run("-n", "2", "--dist", mode, subprocess=mode == "load")
    assert len(server.prompts) == len(set(server.prompts)) == 22
    assert "1 recorded" in result.text
    assert all(f"say w{i}" in (project.out / "eval_rows.results.csv").read_text("utf-8") for i in range(20))
    serial = project.run()
    assert (result.ret, result.outcomes, result.junit_kinds) == (serial.ret, serial.outcomes, serial.junit_kinds)


def test_dist_each_is_refused(project, server):
    project.numbered(2)
    result = project.run("-n", "2", "--dist", "each")
    assert (result.ret != 0, server.calls) == (True, [])
    assert "--dist each" in result.text


def test_a_mistake_in_one_suite_costs_no_call_for_another(project, server):
    project.numbered(2)
    project.write("eval_bad.yaml", "cases: [{promt: x}]")
    assert (project.run("-n", "2").ret != 0, server.calls) == (True, [])


def test_workers_prefetch_and_share_the_concurrency(project, server):
    server.delay = 0.1
    server.hold_until(4)
    project.numbered(40)
    project.run("-n", "2", "--llm-concurrency=8").assert_outcomes(passed=40)
    assert 4 <= server.peak <= 8


def test_a_conversation_stays_on_one_worker(project, server):
    rows = [[f"c{chat}", f"turn {turn} of {chat}", "turn"] for chat in range(3) for turn in range(3)]
    project.csv("eval_a.csv", ["Conversation", "Prompt", "Expected Keywords"], *rows)
    project.run("-n", "2").assert_outcomes(passed=9)
    assert len(server.calls) == 9


def test_workers_need_no_shared_folder_with_the_controller(project, server):
    project.write("suite/pytest.ini", "[pytest]")
    project.numbered(8, "suite/eval_rows.csv", failing=[2])
    project.run("suite", "--llm-save-baseline=base.json")
    machines = [project.path / name for name in ("one", "two")]
    spread = [flag for machine in machines for flag in ("--tx", f"popen//chdir={machine}")]
    result = project.run(
        project.path / "suite", "-d", *spread, "--rsyncdir=suite", "--llm-baseline=base.json", subprocess=True
    )
    result.assert_outcomes(passed=8, xfailed=1)
    assert len(server.calls) == 16
    assert {record["suite"] for record in result.records} == {"eval_rows.csv"}
    assert (project.out / "eval_rows.results.csv").exists()
    for machine in machines:
        assert list(machine.rglob(".llmeval-cache/*/*.json"))
        assert not list(machine.rglob("results.jsonl"))


NODEIDS = st.lists(
    st.sampled_from(["t.py::test", "a.csv::x[m]", "a.csv::y[m]", "a.csv::chat:c/1[m]", "a.xlsx::S::chat:c/2[m]"])
)


@given(NODEIDS, st.integers(1, 4))
def test_blocks_cover_every_item_and_split_no_conversation(nodeids, workers):
    ends = block_ends(nodeids, workers)
    assert len(ends) == len(nodeids)
    assert all(end > index and ends[end - 1] == end for index, end in enumerate(ends))
    assert len({end for end, nodeid in zip(ends, nodeids, strict=True) if "csv::chat" in nodeid}) <= 1


def test_concurrent_tests_overlap_on_each_worker_and_run_once(project, server):
    barrier = threading.Barrier(6, timeout=30)
    server.script = lambda call: (barrier.wait(), call.prompt)[1]
    project.write(
        "test_it.py",
        """
        import pytest
        @pytest.mark.llm_case(concurrent=True)
        @pytest.mark.parametrize("word", "abcdef")
        def test_it(llm, word): assert llm(word).text == word
        """,
    )
    project.run("-n2", "--llm-retries=0").assert_outcomes(passed=6)
    assert sorted(server.prompts) == list("abcdef")
