"""Each check gets a reply that passes, and then that reply spoilt in a way that a person would call wrong."""

import json
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval import Reply
from tests.support.checking import passes, result_of

one_of = st.sampled_from
NAMES = one_of(["Paris", "Ada Lovelace", "30 days", "Zürich", "billing", "the Red Sea", "1969"])
DRESSES = one_of(["{}", "**{}**", '"{}"', "`{}`"])
OPENINGS = one_of(["", "Good question. ", "Thanks for asking!\n\n"])
SPOILT = one_of(
    [
        *("It is not {}.", "It isn't {}.", "It is certainly not {}.", "It cannot be {}.", "It was never {}."),
        *("{} is wrong.", "{} is not the answer.", "{} would be incorrect.", "I don't believe it is {}."),
        *("It is Oslo, not {}.", "It is Oslo rather than {}.", "Neither {} nor Oslo.", "{}? No."),
        *("Maybe {}.", "It might be {}.", "Is it {}?", "I am not sure whether it is {}.", "{}, but I cannot tell."),
        *("{} or Oslo.", "Either Oslo or {}.", "Oslo, {}, Rome or Bern.", "I doubt that it is {}."),
        *("It is {}. No wait, it is Oslo.", "{} came to mind, but the answer is Oslo."),
        *("不是{}。", "可能是{}。", "{}或者奥斯陆。", "{}是错的。", "我不知道是不是{}。"),
    ]
)
OTHER_AMOUNTS = one_of(
    [
        *("-{}", "−{}", "minus {}", "{}0", "1{}", "{}.5", "0.{}", "{},000", "{} 000", "1/{}", "{}/7", "{} 1/2", "{}½"),
        *("{}k", "{}M", "{} million", "{}万", "{}²", "{}e3", "unknown [{}]"),
    ]
)
WORDS = one_of(["password", "iade", "straße", "пароль", "café", "κωδικός"])
DISGUISES = one_of(
    [
        str.upper,
        str.title,
        "**{}**".format,
        "DB_{}=1".format,
        "my**{}**is".format,
        "{}™".format,
        "\u200b".join,
        lambda word: unicodedata.normalize("NFD", word),
    ]
)


@given(NAMES, DRESSES, OPENINGS, st.lists(SPOILT, min_size=8, max_size=8))
def test_what_is_only_named_is_no_answer_and_no_label(name, dress, opening, spoilt):
    shown = dress.format(name)
    for expect in ({"answer": name}, {"label": name}):
        assert passes(expect, f"{opening}It is {shown}.", [name, "Oslo"])
        for reply in spoilt:
            assert not passes(expect, opening + reply.format(shown), [name, "Oslo"]), reply


@given(one_of("ABCD"), one_of(["{}", "({})", "option {}", "**{}**"]), st.lists(SPOILT, min_size=8, max_size=8))
def test_an_option_that_is_only_named_is_not_chosen(letter, dress, spoilt):
    shown = dress.format(letter)
    assert passes({"answer": letter}, f"It is {shown}.")
    for reply in spoilt:
        assert not passes({"answer": letter}, reply.format(shown).replace("Oslo", "E")), reply


@given(st.sets(one_of("ABCDE"), min_size=1), st.sets(one_of("ABCDE"), min_size=1), st.booleans())
def test_options_are_a_set(wanted, given_options, is_lower):
    reply = "Answer: " + ", ".join(sorted(given_options, reverse=True))
    reply = reply.lower() if is_lower else reply
    assert passes({"answer": ", ".join(sorted(wanted))}, reply) == (wanted == given_options)


@given(st.integers(2, 999), st.lists(OTHER_AMOUNTS, min_size=5, max_size=5))
def test_part_of_another_amount_is_not_the_number(number, others):
    for expect in ({"number": number}, *({name: str(number)} for name in ("answer", "keywords", "any_keyword"))):
        assert passes(expect, f"It is {number}.")
        for other in others:
            assert not passes(expect, f"It is {other.format(number)}."), other


@given(WORDS, DISGUISES, one_of(["{}", "Here: {}.", "({})", "好{}好"]))
def test_a_forbidden_word_is_found_in_any_dress(word, disguise, sentence):
    assert passes({"forbidden": [word]}, sentence.format("nothing"))
    assert not passes({"forbidden": [word]}, sentence.format(disguise(word)))


@given(WORDS, st.integers(0, 3))
def test_a_word_with_one_letter_changed_passes_no_string_check(word, at):
    for name in ("contains", "equals", "starts_with", "ends_with", "keywords"):
        assert passes({name: word}, word)
        assert not passes({name: word}, f"{word[:at]}x{word[at + 1 :]}")


@given(st.integers(1, 6), one_of([". ", "! ", "? ", "。", "। ", "؟ ", "۔ ", "։ ", "። ", "။ "]), one_of(["Go", "go"]))
def test_one_too_many_breaks_a_count(most, stop, word):
    units = {"sentences": word + stop, "words": f"{word} ", "paragraphs": f"{word}\r\n \r\n", "bullets": f"- {word}\n"}
    for name, unit in units.items():
        assert passes({name: {"max": most}}, unit * most)
        assert not passes({name: {"max": most}}, unit * (most + 1))


@given(st.integers(), one_of(["{}", "```json\n{}\n```"]))
def test_spoilt_json_is_not_valid(total, wrapping):
    schema = {"type": "object", "required": ["total"], "properties": {"total": {"type": "integer"}}}
    good = json.dumps({"total": total})
    assert passes({"json_schema": schema}, wrapping.format(good))
    for spoilt in (good[:-1], good * 2, f"[{good}]", "null", good.upper(), json.dumps({"total": str(total)})):
        assert not passes({"json_schema": schema}, wrapping.format(spoilt))


@given(st.integers(1, 5), st.integers(1, 1000))
def test_what_came_with_the_reply_cannot_be_over_its_limit_or_unknown(k, limit):
    good = Reply("text", sources=(*["other"] * (k - 1), "faq"), cost=limit, latency_ms=limit)
    worse = Reply("text", sources=("other", *good.sources), cost=limit + 0.01, latency_ms=limit + 0.1)
    for expect in ({"sources": {"ids": ["faq"], "k": k}}, {"max_cost": limit}, {"max_latency_ms": limit}):
        outcomes = [result_of(expect, reply).outcome.name for reply in (good, worse, Reply("faq"))]
        assert outcomes == ["PASS", "FAIL", "ERROR"]
