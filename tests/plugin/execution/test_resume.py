"""--llm-resume and --llm-retest: one whole run, from an earlier one's results and as few calls as may be."""

import json

import pytest

from pytest_llmeval import load_results
from pytest_llmeval.cli import main
from pytest_llmeval.results.storage.folder import OutputFolder
from tests.results.gates.test_confirm_gate import answering
from tests.results.test_reviews import type_into
from tests.support.project import Result
from tests.support.scripted import Raw
from tests.support.sheet_files import columns_of

RESUME, RETEST = "--llm-resume=out", "--llm-retest=out"


def run(project, *args, model="bot=direct:bot", subprocess=False):
    """Run pytest into the folder of the previous run, with no cache."""
    args = [*args, "--llm-out=out", "--junitxml=junit.xml", "--llm-cache=off"]
    args += [f"--llm-model={model}"] if model else []
    pytester = project.pytester
    return Result((pytester.runpytest_subprocess if subprocess else pytester.runpytest_inprocess)(*args), project)


def asked(result):
    return [record["case_id"] for record in result.records if not record["kept"]]


def properties(result, name):
    case = next(case for case in result.junit.iter("testcase") if case.get("name") == name)
    return {entry.get("name"): entry.get("value") for entry in case.iter("property")}


@pytest.fixture
def first(project, server):
    """Make a first run in which r0 passed, r1 and r2 failed, and r3 was an ERROR. From then on, only r2 fails."""
    project.numbered(4)
    answering(server, w1="F", w2="F", w3="E")
    result = run(project)
    answering(server, w2="F")
    return result


def test_resuming_asks_only_the_errors_and_the_new_rows(project, server, first):
    project.numbered(5)
    result = run(project, RESUME)
    assert sorted(server.prompts) == ["say w3", "say w4"]
    assert (result.ret, list(result.junit_kinds.values())) == (1, ["passed", "failure", "failure", "passed", "passed"])
    assert [r["measured_at"] for r in result.records[:3]] == [r["measured_at"] for r in first.records[:3]]
    assert sorted(path.name for path in project.out.glob("results*")) == ["results.jsonl"]


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["alone", "xdist"])
def test_a_retest_is_one_whole_run_and_every_report_says_where_a_result_came_from(project, server, first, workers):
    result = run(project, RETEST, "--llm-min-pass-rate=0.75", *workers)
    assert (result.ret, sorted(server.prompts)) == (0, ["say w1", "say w2", "say w3"])
    kept = f"Kept from an earlier run, measured {first.records[0]['measured_at'][:16].replace('T', ' ')} UTC."
    sheet = columns_of(project.out / "eval_rows.results.csv")
    assert sheet["Evaluation Result"] == ["PASS", "PASS (try 2)", "FAIL (tolerated, try 2)", "PASS"]
    assert kept in sheet["Evaluation Notes"][0]
    assert properties(result, "r0[bot]")["origin"] == kept
    assert properties(result, "r1[bot]")["outcome"] == "PASS (try 2)"
    result.stdout.fnmatch_lines(["*r1?bot?: PASS (try 2)", "*Kept from an earlier run: 1 result*only after a retest."])
    assert "PASS (try 2)" in (project.out / "summary.md").read_text("utf-8")
    assert load_results(project.out).set_index("case_id")["failed_tries"].to_dict() == {
        "r0": 0,
        "r1": 1,
        "r2": 1,
        "r3": 0,
    }


def test_retest_tries_add_up_and_none_comes_from_the_cache(project, server):
    project.numbered(1)
    answering(server, w0="FFP")
    for args in ([], ["--llm-retest=llmeval-out/latest"], ["--llm-retest", "llmeval-out/latest/results.jsonl"]):
        result = project.pytester.runpytest_inprocess("--llm-model=direct:bot", "--llm-cache=reuse", *args)
    assert (result.ret, len(server.calls)) == (0, 3)
    assert list(load_results(project.path / "llmeval-out/latest")["verdict"]) == ["PASS (try 3)"]


def test_resuming_part_of_a_run_keeps_the_other_results(project, server, first):
    assert asked(run(project, RETEST, "-k", "r1")) == ["r1"]
    assert run(project, RESUME, "--no-such-flag").ret == 4
    result = run(project, RESUME)
    assert (server.prompts, [r["failed_tries"] for r in result.records]) == (["say w1", "say w3"], [0, 1, 0, 0])


def test_an_outage_during_a_retest_does_not_wipe_out_the_failure(project, server, first):
    server.script = lambda call: Raw(400)
    run(project, RETEST)
    answering(server)
    assert [record["failed_tries"] for record in run(project, RESUME).records] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    "flags",
    [
        ["--llm-save-baseline=new.json"],
        ["--llm-baseline=base.json", "--llm-alpha=0.05"],
        ["--llm-baseline=base.json", "--llm-confirm"],
    ],
    ids=["save", "alpha", "confirm"],
)
def test_retest_cannot_be_used_for_a_statistical_gate_or_to_save_a_baseline(project, server, flags, capsys):
    project.numbered(2)
    run(project, "--llm-confirm", "--llm-save-baseline=base.json")
    before = (project.path / "base.json").read_bytes()
    answering(server, w1="FP")
    run(project)
    direct = run(project, RETEST, *flags)
    assert run(project, RETEST, "--llm-baseline=base.json").ret == 0
    assert (
        main(["report", "out", "--llm-out=again", *flags]) == main(["accept", "out", "--llm-baseline=base.json"]) == 2
    )
    assert capsys.readouterr().err.count("--llm-retest gave 1 case another try") == 2
    for refused in (direct, run(project, RESUME, *flags)):
        assert refused.ret == 4 and "makes a model look better than it is" in refused.text
    assert (len(server.calls), (project.path / "base.json").read_bytes()) == (3, before)
    assert not (project.path / "new.json").exists()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--llm-resume=nowhere"], "nowhere: cannot be read"),
        (["--llm-resume=eval_rows.csv"], "this is not a result"),
        (["--llm-resume=a", "--llm-retest=a"], "not both"),
    ],
)
def test_resuming_from_something_that_is_not_a_run_is_refused_before_any_call(project, server, args, words):
    project.numbered(1)
    result = run(project, *args)
    assert (result.ret, server.calls) == (4, []) and words in result.text


def test_results_of_the_last_release_are_asked_again_with_the_reason(project, server, first):
    lines = [json.dumps({key: value for key, value in r.items() if key != "inputs"}) for r in first.records]
    project.write("old.jsonl", "\n".join(lines) + "\n")
    result = run(project, "--llm-resume=old.jsonl")
    assert len(server.calls) == 4 and "4 earlier results cannot be kept" in result.text


def test_reviews_still_apply_under_a_retest(project, server, first):
    def review(**verdicts):
        sheet = project.out / "eval_rows.results.csv"
        type_into(sheet, {(name, "Human Verdict"): verdict for name, verdict in verdicts.items()})
        assert main(["review", str(sheet)]) == 0

    review(r0="FAIL", r1="PASS")
    run(project, RETEST)
    assert sorted(server.prompts) == ["say w0", "say w2", "say w3"]
    assert list(load_results(project.out)["verdict"]) == [
        "FAIL (reviewed, try 2)",
        "PASS (reviewed)",
        "FAIL (try 2)",
        "PASS",
    ]
    review(r2="PASS")
    assert run(project, RESUME).outcomes == {"r0": "FAIL", "r1": "PASS", "r2": "PASS", "r3": "PASS"}
    (project.path / "eval_rows.csv.reviews.json").unlink()
    assert run(project, RESUME).outcomes == {"r0": "PASS", "r1": "FAIL", "r2": "FAIL", "r3": "PASS"}
    assert len(server.calls) == 3


def test_a_kept_failure_is_not_tolerated_by_the_gate_of_the_run_before(project, server):
    project.numbered(2, failing=[1])
    assert run(project, "--llm-min-pass-rate=0.5").ret == 0
    result = run(project, RESUME)
    assert (result.ret, result.junit_kinds["r1[bot]"], len(server.calls)) == (1, "failure", 2)


def test_sorted_rows_keep_their_own_results(project, server, first):
    header, *rows = (project.path / "eval_rows.csv").read_text("utf-8").splitlines()
    project.write("eval_rows.csv", "\n".join([f"{header},Comment", *(f"{row},seen" for row in reversed(rows))]))
    assert asked(run(project, RESUME)) == ["r3"]
    assert columns_of(project.out / "eval_rows.results.csv")["bot Output"] == ["say w3", "broken", "broken", "say w0"]


def test_nul_bytes_after_the_last_result_do_not_block_a_resume(project, server, first):
    (project.path / "cut.jsonl").write_bytes((project.out / "results.jsonl").read_bytes() + bytes(4096))
    assert asked(run(project, "--llm-resume=cut.jsonl")) == ["r3"]


def test_a_second_run_into_the_same_folder_is_refused_and_changes_nothing(project, server, first):
    before = {path: path.read_bytes() for path in project.out.iterdir()}
    running = OutputFolder(project.out, is_default=False)
    assert running.claim() is None
    second = run(project)
    assert (second.ret, server.calls) == (4, []) and "another run is writing to" in second.text
    assert main(["report", "out", "--llm-out=out"]) == 2
    running.release()
    assert {path: path.read_bytes() for path in project.out.iterdir()} == before
    assert run(project).ret == 1


@pytest.mark.parametrize("mode", ["replay", "reuse"])
def test_a_live_call_in_spite_of_the_cache_is_announced_first(project, mode):
    project.numbered(1)
    project.write("mybot.py", "def bot(prompt):\n    print('first call')\n    return prompt")
    result = project.run(f"--llm-cache={mode}", "-s", model="python:mybot:bot")
    result.stdout.fnmatch_lines([f"*is called although --llm-cache is {mode}*no `version`*", "*first call*"])
