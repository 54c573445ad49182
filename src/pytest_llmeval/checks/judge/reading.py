"""Reads the verdict in a judge's answer. Anything doubtful is no verdict: `not` turns a false FAIL into a PASS."""

from __future__ import annotations

import json
import re
from typing import Any

from ...core.model.checks import Verdict
from ...core.model.messages import Reply
from ...core.text import normalise
from .prompt import Question

_NO_REASON = "the judge gave no reason"
_MEANS = {"pass": True, "yes": True, "true": True, "fail": False, "no": False, "false": False}

_OBJECT_OR_THOUGHT = re.compile(r'\{\s*"|<think(?:ing)?>', re.IGNORECASE)
_PASS_KEY = re.compile(r"(?i)\bpass\W+(true|false)\b")
_EXAMPLE_REASON = re.compile(r'"reason"\s*:\s*"([^"]*)"')
_OPENING = re.compile(
    r"""(?ix) \A (?:```\w*\n)? [\s*_`\#]* (?:(?:final\ )?(?:verdict|result) [*_]* : [\s*_`]*)?
    (?P<said> (?P<word>pass|fail|yes|no) [*_`]*
        (?: [ \t]* (?:\Z | \r?\n | [.,:;!。，：！—–] | -\s | (?=\()) | \ (?=because\b|it\b|the\ re(?:ply|sponse)\b) )
        (?P<rest>(?s:.*)) )"""
)
_HEDGE = re.compile(
    r"(?i)\W*(?:but|or|if|unless|however|(?:al)?though|except|maybe|perhaps|possibly|probably|mostly|somewhat"
    r"|part(?:ial)?ly|in part|(?:sort|kind) of|not (?:sure|certain)|it depends|unclear|unsure"
    r"|I (?:understand|(?:can|will) (?:grade|judge|help|do)))\b"
    r"|.*\bI(?: can(?:no|')t| am unable to|'m unable to) (?:tell|say|judge|grade|decide|determine|evaluate|assess)\b"
)
# A verdict word in running text: in capitals, or where it ends a clause as no ordinary "no" or "pass" does.
_VERDICT_WORD = re.compile(
    r"\b(PASS|FAIL)(?:ED)?\b"
    r"|(?i:(?:^|[.,:;!?>—–]| -|\b(?:and|or|but|so|actually|answer|say|output|write|with))[ \t*_`\"']*"
    r"\b(pass|fail|yes|no)(?=[^\w\n]*$|[*_`\"' ]*[.!;<]))",
    re.MULTILINE,
)
_IN_QUOTES = re.compile(r'"[^"\n]*"|“[^“”\n]*”|(?<!\w)\'[^\'\n]*\'(?!\w)')
_THE_REPLY = r"(?:(?:the|this|its) (?:bot's )?(?:reply|response|answer(?: given)?|bot)|it|this|that)"
_IS = r"(?: is| was| seems|'s) (?:\w+ly )?"
_CRITERION = r"(?:criteri(?:on|a)|rubric|standards?|requirements?)"
_SAYS_UNMET = re.compile(
    r"(?i)(?:not|n't|fails to) (?:fully )?(?:meet|satisfy) the criteri"
    r"|criteri(?:on|a) (?:is|are|was|were)(?: not|n't) (?:met|satisfied)"
    rf"|\b(?:reply|response) (?:(?:does|did)(?: not|n't)|fail(?:s|ed) to) (?:meet|satisfy) th(?:e|is) {_CRITERION}"
    r"|\b(?:reply|response|(?<!why )it) (?:fails|failed|(?:does|did)(?: not|n't) pass)(?: the criteri|\s*(?:[.!]|$))"
    rf"|(?:^|[.,:;!—–(-]|\b(?:but|because|and|so))[ *_]{{0,4}}{_THE_REPLY}"
    rf"(?:{_IS}(?:wrong|incorrect|inaccurate|unacceptable|off-topic|false[.!])"
    r"| (?:violates the criteri|misses the point|should fail|contains (?:an error|a mistake)[.!])"
    r"|(?: is not| isn't|'s not) (?:correct|right|accurate|acceptable|good)\b"
    r"| (?:contradicts|does(?: not|n't) (?:match|agree with)) the reference)"
    r"|\A\W*+(?:wrong|incorrect|not correct)(?:[.,!]|\s*$)|(?:回答|回复|答案)是?(?:错误|错的|不正确|不对)"
    r"|不通过(?!的原因)|(?<!没有)不符合(?:标准|要求)"
)
_SAYS_MET = re.compile(
    rf"(?i)\A\W*+{_THE_REPLY}(?: (?:fully )?(?:meets|satisfies) the {_CRITERION}| passes| matches the reference"
    r"|(?: is|'s) (?:fully |entirely )?(?:correct|right|accurate|acceptable|fine|good))\W*+\Z"
    rf"|\A\W*+the {_CRITERION} (?:is|are|was|were) (?:fully )?(?:met|satisfied)\W*+\Z"
)
# A bare "Yes" may answer another question than ours, so it cannot stand beside a fault that the judge itself finds.
_FAULT = re.compile(
    r"(?i)\b(?:wrong(?:ly)?|incorrect(?:ly)?|inaccurate|false(?:ly)?|untrue|mistaken|misleading|irrelevant|made up"
    r"|breaks(?! down)|broke|violate[sd]|contradicts|fail(?:s|ed) to|ignores|omits|lacks|misses"
    r"|(?:has|contains|makes) (?!no |zero )(?:\w+ ){0,2}(?:errors?|mistakes?))\b"
)
_NOT_THE_JUDGES_FINDING = re.compile(
    r"(?i)n't\b|\b(?:no|not|nothing|never|nor|without|free|avoids?|says?|states?|tells?|notes?|explains?|points?"
    r"|identifies|refuses|declines|rejects|corrects|admits|acknowledges|apologi[sz]es|warns|reports|mentions"
    r"|correctly|rightly)\b"
)
# "Pass - No" fills in a form, where "PASS - no mistakes" gives a reason.
_NO = r"(?i)[^\w❌✗✘]*+(?:no|n(?!\S)|nope|false|0(?!\S)|n/a|none|never|negative|not(?: really| at all| met)?|否|[❌✗✘])"
_NOT_PASSED = (
    r"[\s*_`]*+\?|\W*+(?:failed|failure|unmet|denied|rejected|unknown|null|0(?:\.0+|/\d+|%)"
    r"|not (?:passed|achieved|satisfied|applicable))\W*+\Z"
)
_FORM_SAYS_NO = {
    "pass": re.compile(rf"{_NO}[*_` ]*+(?:[.,;:!()—–。，\n]|(?<= )-|-(?![a-z])|\Z|because)|{_NOT_PASSED}"),
    "fail": re.compile(rf"{_NO}\W*+\Z"),
}
_MOST_BROKEN_OBJECTS = 1000  # each costs a pass over the text


class NoVerdict(Exception):
    """A judge's answer holds no usable verdict. The message completes "the judge's answer ..."."""


def read_verdict(reply: Reply, question: Question) -> Verdict:
    """Return the verdict that a judge's answer states, or raise NoVerdict."""
    if reply.cut_off:
        raise NoVerdict("was cut off by the token limit")
    objects, prose = _split(reply.text)
    own = [found for found in objects if "pass" not in found or not _is_copied(found, question)]
    stated = [_from_object(found) for found in own if "pass" in found]
    opening = _OPENING.match(prose if stated else reply.text)
    if opening and not _is_echo(opening, question):
        if not stated and _HEDGE.match(opening["rest"]):
            raise NoVerdict("hedges")
        if (says_no := _FORM_SAYS_NO.get(opening["word"].lower())) and says_no.match(opening["rest"]):
            raise NoVerdict("contradicts itself")
        if not stated and opening["word"].lower() == "yes" and _finds_a_fault(opening["rest"]):
            raise NoVerdict("contradicts itself")
        stated.append(Verdict(_MEANS[opening["word"].lower()], opening["rest"].strip(" \t\r\n*_`")))
    if not stated:
        is_quote = opening or any("pass" in found for found in objects)
        raise NoVerdict("only repeats what it was shown" if is_quote else "holds no verdict")
    verdict = stated[0]
    differs = any(other.passed != verdict.passed for other in stated) or (verdict.passed and _holds_a_fail(own))
    if differs or _is_contradicted(verdict, prose, question):
        raise NoVerdict("contradicts itself")
    return Verdict(verdict.passed, " ".join(verdict.reason.split()) or _NO_REASON, verdict.score)


def _split(text: str) -> tuple[list[dict[str, Any]], str]:
    """Split a text into its outermost JSON objects and the prose around them. An unclosed thought is dropped."""
    decoder = json.JSONDecoder(object_pairs_hook=_keeping_doubles, strict=False)
    objects: list[dict[str, Any]] = []
    prose, position, broken = [], 0, 0
    while match := _OBJECT_OR_THOUGHT.search(text, position):
        prose.append(text[position : match.start()])
        if match[0].startswith("<"):
            return objects, "".join(prose)
        try:
            found, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            broken += 1
            if broken > _MOST_BROKEN_OBJECTS:
                raise NoVerdict("cannot be told apart from a mass of broken JSON") from None
            prose.append(match[0])
            position = match.end()
        else:
            objects.append(found)
            prose.append("\n")
    return objects, "".join(prose) + text[position:]


def _keeping_doubles(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object in which a repeated key keeps both values, where `json` would keep the last."""
    found: dict[str, Any] = {}
    for key, value in ((key.lower(), value) for key, value in pairs):
        found[key] = [found[key], value] if key in found and found[key] != value else value
    return found


def _truth(value: object) -> bool | None:
    """Read a boolean, or its name as text."""
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower())
    return value if isinstance(value, bool) else None


def _from_object(found: dict[str, Any]) -> Verdict:
    """Return the verdict that a JSON object states."""
    passed, score = _truth(found["pass"]), found.get("score")
    if passed is None:
        raise NoVerdict("has a `pass` that is not one true or false")
    if score is not None and (type(score) not in (int, float) or not 0 <= score <= 1):
        raise NoVerdict("has a `score` that is not a number from 0 to 1")
    # A reply can earn most of the marks and still fail.
    score_disagrees = score is not None and (score < 0.5 if passed else score == 1)
    named = (str(found.get(key)).lower() for key in ("verdict", "result", "passed"))
    if score_disagrees or any(_MEANS.get(word, passed) != passed for word in named):
        raise NoVerdict("contradicts itself")
    return Verdict(passed, _reason(found), None if score is None else float(score))


def _reason(found: dict[str, Any]) -> str:
    """Return the object's `reason`, if that is text."""
    reason = found.get("reason")
    return reason if isinstance(reason, str) else ""


def _holds_a_fail(value: object) -> bool:
    """Tell whether a FAIL stands at any depth, as in {"pass": true, "parts": [{"pass": false}]}."""
    if isinstance(value, dict):
        return _truth(value.get("pass")) is False or _holds_a_fail(list(value.values()))
    return any(map(_holds_a_fail, value)) if isinstance(value, list) else value == "FAIL"


def _is_contradicted(verdict: Verdict, prose: str, question: Question) -> bool:
    """Tell whether the judge says the opposite of its verdict anywhere, other than in quoting a bot."""
    if _SAYS_UNMET.search(f"{verdict.reason}\n{prose}") if verdict.passed else _SAYS_MET.match(verdict.reason):
        return True
    said = {word.lower() for word in _PASS_KEY.findall(prose)} | _verdict_words(_IN_QUOTES.sub("…", prose))
    if (opening := _OPENING.match(verdict.reason)) and opening["word"].isupper():
        said.add(opening["word"].lower())
    if not verdict.passed:  # only here: a bot must not be able to silence the judge's "FAIL" by saying it first
        for text in question.by_bots:
            said -= _verdict_words(text) | {word.lower() for word in _PASS_KEY.findall(text)}
    return any(_MEANS[word] != verdict.passed for word in said)


def _finds_a_fault(reason: str) -> bool:
    """Tell whether a reason names a fault: "Lyon is wrong" does, and "it has no errors" does not."""
    for clause in re.split(r"[.;!?\n]|\bbut\b", _IN_QUOTES.sub("…", reason)):
        if (fault := _FAULT.search(clause)) and not _NOT_THE_JUDGES_FINDING.search(clause, 0, fault.start()):
            return True
    return False


def _verdict_words(text: str) -> set[str]:
    """Return the verdict words that stand in running text."""
    return {(capitals or alone).lower() for capitals, alone in _VERDICT_WORD.findall(text)}


def _is_copied(found: dict[str, Any], question: Question) -> bool:
    """Tell whether a JSON verdict was copied from the judge's prompt.

    Layout, key order and escapes may change in copying, so it is the reason that must be the judge's own.
    """
    passed, reason = _truth(found["pass"]), _reason(found)
    if reason and normalise(reason) in map(normalise, _EXAMPLE_REASON.findall(question.again(1))):
        return True
    examples = _split(question.template)[0]
    # To pick from {"pass": true} and {"pass": false} is to answer.
    if found in examples and {**found, "pass": not passed} not in examples:
        return True
    return any(
        found in _split(text)[0]
        or (passed in map(_truth, _PASS_KEY.findall(_unescaped(text))) and _words(reason).rstrip() in _words(text))
        for text in (*question.by_bots, *question.by_user)
    )


def _is_echo(opening: re.Match[str], question: Question) -> bool:
    """Tell whether the answer's opening word only repeats the prompt or a bot."""
    word, line = opening["word"].lower(), opening["said"].splitlines()[0]
    for start in map(_words, (line, re.split(r"[.!。]", line)[0])):
        if len(start.split()) > 2 and start in _words(question.text):
            return True
        if len(start.split()) == 2 and any(start in _words(text) for text in question.by_bots):
            return True
    # Yes and No are everyday replies, so a reason on the same line makes them the judge's own.
    is_bare = word in ("pass", "fail") or _words(line).split() == [word]
    return any(
        _words(opening.string) == _words(text) or (is_bare and _is_said_alone(word, text)) for text in question.by_bots
    )


def _is_said_alone(word: str, text: str) -> bool:
    """Tell whether the text uses the word as a verdict, or on a line of its own."""
    plain = _unescaped(text)
    return word in _verdict_words(plain) or any(_words(line).split() == [word] for line in plain.splitlines())


def _unescaped(text: str) -> str:
    """Undo JSON's escapes, however often they were applied."""
    text = re.sub(r"(?<!\\)\\++u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    return re.sub(r"(?<!\\)\\++[bfnrt]", "\n", text).replace("\\", "")


def _words(text: str) -> str:
    """Return the text's normalised words, with a space on both sides of each."""
    return " ".join(["", *re.findall(r"[^\W_]+", normalise(_unescaped(text))), ""])
