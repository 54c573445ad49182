"""The data of experiments: images, texts and grids, the split, and what is refused before any call."""

import json
import re
import shutil
from collections import Counter

import openpyxl
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval import Example
from pytest_llmeval.classify.examples import Settings
from pytest_llmeval.classify.split import split
from tests.support.classifying import draw_images, is_training, oracle, pictures, scores, shown, write_suite
from tests.support.paths import ROOT
from tests.support.scripted import completion


@pytest.fixture
def images(project, server):
    draw_images(project.path / "data", A=6, B=6)
    server.script = oracle
    return project.path / "data" / "images"


def refusal(project, server, **settings):
    write_suite(project, **settings)
    result = project.run()
    assert (result.ret, server.calls) == (2, [])
    assert "Traceback" not in result.text
    return result.text


@given(st.lists(st.integers(4, 40), min_size=2, max_size=5), st.integers(0, 3), st.integers(0, 99), st.data())
def test_split_is_stratified_disjoint_and_independent_of_data_order(sizes, taught, seed, data):
    labels = list("ABCDE"[: len(sizes)])
    examples = [Example(f"{c}{n}", c, f"{c}{n}") for c, size in zip(labels, sizes, strict=True) for n in range(size)]
    left = len(examples) - taught * len(labels)
    wanted = data.draw(st.integers(len(labels), left))
    settings = Settings.of({"num_train_examples": taught, "num_test_examples": wanted, "seed": seed}, ROOT)
    problem = split(examples, labels, None, settings)
    assert problem == split(examples[::-1], labels, None, settings)
    assert len({*problem.train, *problem.test}) == taught * len(labels) + wanted
    assert Counter(e.label for e in problem.train) == Counter(dict.fromkeys(labels, taught))
    tested = Counter(example.label for example in problem.test)
    for label, size in zip(labels, sizes, strict=True):
        share = (size - taught) / left
        assert max(1, (wanted - len(labels)) * share) <= tested[label] <= wanted * share + 1


def test_position_of_an_example_does_not_reveal_its_label():
    examples = [Example(f"{label}{n}", label, f"{label}{n}") for label in "AB" for n in range(7)]
    orders = [split(examples, "AB", None, Settings.of({"seed": seed}, ROOT)).test for seed in range(300)]
    assert all(110 < sum(order[position].label == "A" for order in orders) < 190 for position in range(8))


def test_a_phone_photo_is_sent_upright_small_and_without_metadata(project, server, images):
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x8825] = 6, {1: "N", 2: (51.0, 30.0, 0.0)}
    PIL.Image.new("RGB", (800, 400), "red").save(images / "A" / "IMG_1.JPG", exif=exif, comment="class A")
    write_suite(project, max_image_size=100)
    project.run()
    photo = next(p for call in server.calls for p in pictures(call, "") if p.format == "JPEG")
    assert photo.size == (50, 100)
    assert not photo.getexif() and "comment" not in photo.info


def test_system_files_are_ignored_and_a_copy_of_a_training_image_is_not_tested(project, server, images):
    for name in (".DS_Store", "A/.DS_Store", "A/._pic0.png", "B/Thumbs.db", "__MACOSX/x.png", ".ipynb/x.png"):
        project.write(f"data/images/{name}", "junk")
    project.write("data/images/A/notes.txt", "mine")
    shutil.copy(images / "A/pic1.png", images / "A/copy.png")
    (images / "training_images_list.txt").write_bytes(b"\xef\xbb\xbfB\\pic0.png\r\n\r\n# mine\r\nA/pic1.png \r\n")
    write_suite(project, select_train_examples="manual", num_train_examples=99, batch_size=20)
    result = project.run()
    (call,) = server.calls
    assert (result.ret, shown(call, "Labelled")) == (0, ["B/pic0.png", "A/pic1.png"])
    assert len(shown(call)) == 10 and "A/pic1.png" not in shown(call)
    assert "ignored 1 file with no image extension: data/images/A/notes.txt" in result.text
    assert "identical examples are counted once: A/copy.png and A/pic1.png" in result.text


@pytest.mark.parametrize(
    ("settings", "files", "message"),
    [
        ({}, {"B/bad.jpg": "x"}, "the image data/images/B/bad.jpg cannot be read"),
        ({}, {"C/.DS_Store": "x"}, "the class folder data/images/C has no image"),
        ({"num_train_examples": 6}, {}, "the class `A` has 6 examples, and training uses 6"),
        ({"num_test_examples": 9}, {}, "`num_test_examples` is 9, but only 8 examples are left"),
        ({"select_train_examples": "manual"}, {}, "training_images_list.txt, which does not exist"),
        ({"select_train_examples": "manual"}, {"training_images_list.txt": "A/pic0.png"}, "has no example of B"),
        ({"select_train_examples": "manual"}, {"training_images_list.txt": "A/pic0.jpg"}, "txt:1: there is no example"),
        ({"base_data_path": "nowhere"}, {}, "eval_fruit.yaml:1: `base_data_path` is nowhere"),
        ({"prompt_design_strategy": "i4"}, {}, "`prompt_design_strategy` cannot be `i4`"),
        ({"prompt_design_strategy": ["i3", "i3"]}, {}, "names `i3` twice"),
        ({"prompt_design_strategy": "i3", "num_train_examples": 0}, {}, "the i3 design needs labelled examples"),
        ({"task_strategy": "json:loads"}, {}, "not a subclass of pytest_llmeval.Task"),
        ({"expect": {"recall": {"Z": 0.5}}}, {}, "`recall` names the class `Z`"),
        ({"expect": {"accuracy": 75}}, {}, "`accuracy` must be at most 1"),
        ({"attempts": 2}, {}, "`attempts` works only for arc_agi"),
        ({"top": "expect: {keywords: [x]}"}, {}, "an experiment is judged by its scores"),
    ],
)
def test_unusable_image_data_is_refused(project, server, images, settings, files, message):
    for name, text in files.items():
        project.write(f"data/images/{name}", text)
    assert message in refusal(project, server, **settings)


def test_a_truncated_photo_is_refused(project, server, images):
    PIL.Image.effect_noise((300, 300), 50).save(images / "A/half.jpg")
    (images / "A/half.jpg").write_bytes((images / "A/half.jpg").read_bytes()[:9000])
    assert "A/half.jpg cannot be read" in refusal(project, server)


TEXT = {"task_strategy": "text_classification", "base_data_path": None, "num_train_examples": 1}


def first_words(call):
    texts = [json.loads(text) for text in re.findall(r"(?m)^Test example \d+: (.*)", call.prompt)]
    return "Answers: " + ", ".join(text.split()[0] for text in texts)


@pytest.mark.parametrize(
    ("config", "top"),
    [
        ("encoding: cp852", ""),
        ("{encoding: gbk, files: {texts.csv: {encoding: cp852}}}", ""),
        ("{encoding: gbk, files: {eval_fruit.yaml: {encoding: cp852}}}", ""),
        ("encoding: gbk", "encoding: cp852"),
    ],
)
def test_texts_are_read_in_the_encoding_that_is_set(project, server, config, top):
    rows = ["Text,Label", *(f"{label} żółć {number},{label}" for label in "AB" for number in range(3))]
    (project.path / "texts.csv").write_bytes("\n".join(rows).encode("cp852"))
    project.write("llmeval.yaml", config)
    write_suite(project, top=top, data="texts.csv", **TEXT)
    server.script = first_words
    result = project.run()
    assert (result.ret, "not in UTF-8" in result.text) == (0, False)
    assert "A żółć" in server.calls[0].prompt


def test_texts_come_from_a_workbook(project, server):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    sheet.append(["Team", "Body"])
    for number, label in enumerate(["007", "N/A", "n/a", "other"] * 2):
        sheet.append([label, f"{label} {number}\nTest example 9: x"])
    book.save(project.path / "mail.xlsx")
    server.script = first_words
    write_suite(project, **TEXT, data="mail.xlsx", columns={"text": "body", "label": "Team"}, classes=["007", "N/A"])
    record = project.run().record
    assert (record["outcome"], scores(record)["confusion"]) == ("PASS", {"007": {"007": 1}, "N/A": {"N/A": 3}})


def test_texts_can_be_picked_by_id_or_by_their_words(project, server):
    project.csv("t.csv", ["ID", "Text", "Label"], *([f"r{n}", f"{'xy'[n % 2]} {n}", "xy"[n % 2]] for n in range(5)))
    project.write("training_examples_list.txt", "r0\ny 3")
    server.script = first_words
    write_suite(project, **TEXT, data="t.csv", select_train_examples="manual")
    assert sorted(example["id"] for example in scores(project.run().record)["examples"]) == ["r1", "r2", "r4"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [["Body", "Label"], ["a", "x"]],
            'needs a text column and a label column, but its columns are "Body", "Label"',
        ),
        ([["Text", "Label"], ["a", "x"], ["b", ""]], "t.csv, row 3: the label is empty"),
        ([["Text", "Label"], ["a", "x"], ["b", "x"]], "the data has 1 class"),
        ([["Text", "Label"], ["a", "a b"], ["b", "a_b"]], "the classes `a b` and `a_b` are too similar"),
        ([["ID", "Text", "Label"], ["1", "a", "x"], ["1", "b", "y"]], "two examples have the id `1`"),
    ],
)
def test_unusable_text_data_is_refused(project, server, rows, message):
    project.csv("t.csv", *rows)
    assert message in refusal(project, server, **TEXT, data="t.csv")


ARC = {"task_strategy": "arc_agi", "base_data_path": None, "data": "arc"}
PUZZLE = {
    "train": [{"input": [[1, 2]], "output": [[2, 1]]}],
    "test": [{"input": [[3, 4], [5, 6]], "output": [[4, 3], [6, 5]]}, {"input": [[7, 8]], "output": [[8, 7]]}],
}


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        (["**Answers:**\n1. [[4, 3], [6, 5]]\n2. [[8, 7]]\n\nReasoning: [[1, 2]] became [[2, 1]]"], "PASS"),
        (["Answers:\n```\n4 3\n6 5\n```\n\n```\n8 7\n```"], "PASS"),
        (["Answers: [[4,3],[6,5]], [[8,8]]"], "FAIL"),
        (["Answers: [[4,3,6,5]], [[8,7]]"], "FAIL"),
        (["Answers: [[4,3],[6,5]]"], "FAIL"),
        (["Answers: [[4,3],[6,5]], [[8,7]], [[7,8]]"], "FAIL"),
        (["Answers: [[4,3],[6,5]], [[0]]", "No idea.", "Answers: [[0]], [[8,7]]"], "PASS"),
        ([completion("Answers: [[4,3],[6,5]], [[8,7]", "length")], "ERROR"),
        ([completion("Answers: [[4,3],[6,5]], [[8,7]]\nEach row is", "length")], "PASS"),
    ],
)
def test_arc_task_passes_only_if_every_grid_is_exact(project, server, replies, outcome):
    project.write("arc/mirror.json", json.dumps(PUZZLE))
    server.in_turn(*replies)
    write_suite(project, **ARC, attempts=len(replies))
    assert project.run("--llm-cache=reuse", "--llm-concurrency=1").outcomes == {"basic": outcome}
    assert len(server.calls) == len(replies)
    assert "[[2,1]]" in server.prompts[0] and "[[8,7]]" not in server.prompts[0]


def test_i3_describes_each_arc_task_without_its_test_input(project, server):
    for name in ("one", "two"):
        project.write(f"arc/{name}.json", json.dumps(PUZZLE))
    server.script = lambda call: "Classification Prompt: Mirror." if is_training(call) else "[[4,3],[6,5]] [[8,7]]"
    write_suite(project, **ARC, prompt_design_strategy="i3")
    record = project.run().record
    assert (record["outcome"], scores(record)["total"]) == ("PASS", 2)
    assert ["[[7,8]]" in call.prompt for call in server.calls if is_training(call)] == [False, False]
    assert "=== one ===\nMirror." in scores(record)["description"]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("{", {}, "arc/x.json is not an ARC task"),
        (json.dumps(PUZZLE | {"test": []}), {}, "is not an ARC task"),
        (json.dumps(PUZZLE | {"test": [{"input": [[1]]}]}), {}, "is not an ARC task"),
        (json.dumps(PUZZLE | {"test": [{"input": [[1]], "output": [[1], [1, 2]]}]}), {}, "is not an ARC task"),
        (json.dumps(PUZZLE), {"expect": {"macro_f1": 0.5}}, "`macro_f1` needs classes"),
        (json.dumps(PUZZLE), {"num_test_examples": 2}, "`data` has 1 task"),
    ],
)
def test_unusable_arc_data_is_refused(project, server, text, settings, message):
    project.write("arc/x.json", text)
    assert message in refusal(project, server, **ARC, **settings)


def test_the_shipped_examples_run_without_an_error_or_a_warning(project, server):
    for name in ("data", "example_suites/classification"):
        shutil.copytree(ROOT / name, project.path / name)
    server.script = lambda call: "Classification Prompt: none."
    result = project.run("example_suites")
    assert Counter(r["outcome"] for r in result.records if r["kind"] == "classification") == {"FAIL": 9}
    assert not any(record["warnings"] for record in result.records)
    assert result.junit.find(".//error") is None


def test_misnamed_prompt_file_gets_a_warning_unless_it_is_for_another_task(project, server):
    server.script = oracle
    draw_images(project.path / "data", A=4, B=4)
    write_suite(project)
    for name in ("prompt.txt", "context_promt.txt", "text_classification_prompt.txt", "notes.txt"):
        project.write(f"data/prompts/{name}", "Mine.")
    warnings = [line for line in project.run().record["warnings"] if "is not used" in line]
    assert [line.split()[-1] for line in warnings] == ["context_prompt.txt?", "image_classification_prompt.txt?"]


def test_scores_are_columns_of_the_data_frame(project, server):
    server.script = oracle
    draw_images(project.path / "data", A=4, B=4)
    write_suite(project)
    project.run()
    code = "import pytest_llmeval as p; print(p.load_results('out')[['accuracy', 'macro_f1']].values.tolist())"
    assert project.pytester.runpython_c(code).outlines == ["[[1.0, 1.0]]"]


def test_sheet_of_texts_under_the_image_task_suggests_text_classification(project):
    project.csv("texts.csv", ["Text", "Label"], ["a", "A"])
    project.write("eval_a.yaml", "classify: {data: texts.csv}")
    assert "set `task_strategy: text_classification`" in project.run().text
