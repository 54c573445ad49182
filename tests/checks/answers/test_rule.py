"""With no judge, an answer that is given plainly passes, one that is in doubt needs review, and an absent one fails."""

import pytest

from tests.support.checking import result_of

P, R, F = "PASS", "NEEDS_REVIEW", "FAIL"
LABELS = ["positive", "negative", "not sure"]
KINDS = [("answer", "Paris", "Lyon"), ("answer", "B", "C"), ("answer", "no", "yes")]
KINDS += [("label", "positive", "negative"), ("number", 8, 9)]


def outcome_of(check, value, reply, prompt=""):
    return result_of({check: value}, reply, LABELS, prompt).outcome.name


@pytest.mark.parametrize(
    "marked",
    [
        "Answer: {}",
        "**Final answer:** {}.",
        "So the correct answer is {}.",
        r"\boxed{{\text{{{}}}}}",
        "【答案】{} <eoa>",
        '```json\n{{"reasoning": "WORKING", "answer": "{}"}}\n```',
    ],
)
@pytest.mark.parametrize(("check", "right", "wrong"), KINDS)
def test_a_final_answer_decides_alone(marked, check, right, wrong):
    working = f"I am not sure. It is not {right}, or maybe ({wrong}), or ({right})."
    template = marked.replace("WORKING", working) if "WORKING" in marked else f"{working}\n{marked}"
    assert outcome_of(check, right, template.format(right)) == P
    assert outcome_of(check, right, template.format(wrong)) in ((F, R) if "answer is" in marked else (F,))
    assert outcome_of(check, right, template.format(f"{right} or {wrong}")) == R


@pytest.mark.parametrize(
    ("reference", "reply", "outcome"),
    [
        ("Paris", "It is not Lyon but Paris.", P),
        ("Paris", "Paris, not Lyon. Would you like to know more?", P),
        ("Paris", "Paris, however, is not the capital.", R),
        ("Paris", "Maybe Paris.", R),
        ("Paris", "London, Paris, Rome", R),
        ("Paris", "The capital is Lyon. Paris is just larger.", R),
        ("Paris", "I don't think the answer is Paris.", R),
        ("Paris", "Answer: Paris. Wait, it is Lyon.", R),
        ("Paris", "It is Lyon.", F),
        ("Mara Voss", '"Never Ride Alone" was written byMara Voss1.', P),
        ("The Heron", "It shows a heron.", P),
        ("Adams", "It was Adam.", F),
        ("The Who", "Nobody knows who.", F),
        ("Hale Finch and Co", "It is made by Hale, Finch and Co.", P),
        ("14 Mar 2025", "It ships on 2025-03-14.", P),
        ("$30", "It is 30 dollars.", P),
        ("$30", "It was $30, and is now $35.", R),
        ("$30", "It is €30.", F),
        ("30 days", "It takes over 30 days.", R),
        ("8", "5 + 3 = 8", P),
        ("8", "8 + 3 = 11", R),
        ("8", "6 to 8", R),
        ("8", "It is 18.", F),
        ("巴黎", "不是里昂，而是巴黎。", P),
        ("巴黎", "巴黎不是首都。", R),
        ("Paris", "Ce n'est plus Paris.", R),
        ("Москва", "Столица не Москва.", R),
        ("Москва", "Конечно, Москва.", P),
        ("東京", "東京ではない。", R),
        ("Yes", "Reply YES to talk to an agent.", R),
        ("Yes", "In short, yes.", P),
        ("Yes", "Yes, I understand. Unfortunately, we can't refund sale items.", R),
        ("三天", "需要十三天。", F),
        ("二十", "二十三", F),
        ("三天", "周一起需要三天。", P),
        ("30 days", "You have thirty (30) calendar days.", R),
        ("30 days", "**Answer:** Yes!\n\nYou have 30 days.", R),
        ("false", "That claim is false.", P),
        # An option's own text is no choice.
        ("D", "The correct answer is (D) I and II.", P),
        ("D", "(D) None of the above", P),
        ("D", "Answer: (D) Both (A) and (B)", P),
        ("B", "B. Vitamin C", P),
        ("C", "B. Vitamin C", F),
        ("B", "With f(a) = 2a we get 6. This is option (B).", P),
        ("B", "Option B is wrong.", R),
        ("A", "Answer: (A) red or (B) blue", R),
        ("A", "Answer: (A) red and (B) blue", F),
        ("A, C", "答案：AC", P),
        ("A, C", "Answer: A, B, C", F),
        ("No", "No, it is not.", P),
        ("No", "No worries, you can cancel it.", R),
        ("No", "No problem! Yes, you can.", F),
        ("Yes", "Of course you can.", R),
        ("Yes", "Yes, I see why you ask, but we don't.", R),
        ("Ride far and come home safe", 'Our slogan is "Ride far and come home safe".', P),
        ("The fee is $12.", "Good news: the fee is $12.", P),
        ("The fee is $12.", "It costs $12 a month.", R),
        ("The fee is $12.", "I am not sure whether the fee is $12.", R),
    ],
)
def test_a_plain_answer_passes_a_doubtful_one_needs_review_and_an_absent_one_fails(reference, reply, outcome):
    assert outcome_of("answer", reference, reply) == outcome


@pytest.mark.parametrize(
    ("reference", "reply", "outcome"),
    [
        ("5", "5 is too high.", R),
        ("5", "Order fewer, because five would be too many.", R),
        ("B", "Option B is a trap.", R),
        ("Pro", "Pro is expensive.", R),
        ("5", "5 is the number for you.", P),
        ("Pro", "Pro is usually ordered by teams.", P),
        ("B", "B is correct.", P),
        ("Pro", "Take Pro. Pro is expensive, but worth it.", P),
    ],
)
def test_an_answer_that_is_only_commented_on_needs_review(reference, reply, outcome):
    assert outcome_of("answer", reference, reply, "Which, and how many, should I order?") == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"), [("Lyon is bigger than Paris.", R), ("Paris, not Lyon.", P), ("Paris is bigger.", P)]
)
@pytest.mark.parametrize("choices", ["Paris or Lyon", "Lyon or Paris"])
def test_the_other_choice_of_the_question_is_a_rival(choices, reply, outcome):
    assert outcome_of("answer", "Paris", reply, f"Which is bigger, {choices}?") == outcome


def test_the_question_explains_a_later_number_and_a_unit():
    assert outcome_of("number", 8, "You need 8 tubes for 30 days.", "How many tubes for 30 days?") == P
    assert outcome_of("number", 8, "You need 8 tubes for 30 days.") == R
    assert outcome_of("number", 5, "5 dozen", "How many dozen bolts?") == P
    assert outcome_of("number", 5, "5 dozen", "How many bolts?") == F


@pytest.mark.parametrize(
    ("reply", "outcome", "predicted"),
    [
        ("This is positive, not negative.", P, "positive"),
        ('{"sentiment": "positive", "why": "nothing negative"}', P, "positive"),
        ("This is negative, not positive.", F, "negative"),
        ("I would say: not sure.", F, "not sure"),
        ("Who knows.", F, None),
        ("Positive, maybe negative.", R, None),
        ("I wouldn't call this positive.", R, None),
    ],
)
def test_a_label_is_predicted_only_when_it_is_given_plainly(reply, outcome, predicted):
    result = result_of({"label": "positive"}, reply, LABELS)
    assert (result.outcome.name, result.data) == (outcome, {"expected": "positive", "predicted": predicted})
