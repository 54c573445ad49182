"""Map each of IFEval's instruction types to a sentence and our general checks."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Mapped = tuple[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Instruction:
    kind: str
    arguments: dict[str, Any]
    reference: bool  # the reference checker's strict verdict on GPT-4's response

    @property
    def mapped(self) -> Mapped | None:
        return _TYPES[self.kind](**self.arguments) if self.kind in _TYPES else None


@dataclass(frozen=True)
class Prompt:
    key: int
    text: str
    gpt4_response: str
    instructions: list[Instruction]


def load(path: Path) -> list[Prompt]:
    prompts = []
    for row in map(json.loads, path.read_bytes().splitlines()):
        parts = zip(row["instruction_id_list"], row["kwargs"], row["reference_verdicts"], strict=True)
        prompts.append(Prompt(row["key"], row["prompt"], row["gpt4_response"], [Instruction(*part) for part in parts]))
    return prompts


def _occurs(pattern: str, relation: str, times: int) -> list[dict[str, Any]]:
    check = {"regex": rf"\A(?>(?s:.*?){pattern}){{{times}}}"}
    return [check if relation == "at least" else {"not": check}]


def _length(noun: str, relation: str, count: int) -> Mapped:
    return f"Write {relation} {count} {noun}.", [
        {noun: {"min": count} if relation == "at least" else {"max": count - 1}}
    ]


def _listed(words: list[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)


def _divided(count: int) -> str:
    piece = r"(?:(?!\*\*\*).)*+"
    return rf"(?s)\A(?:\*\*\*)?{piece}(?:\*\*\*(?!\s*(?:\*\*\*|\Z)){piece}){{{count - 1}}}(?:\*\*\*)?\Z"


def _postscript(marker: str) -> str:
    return "(?i)" + r"\.\s?".join(map(re.escape, marker.split(".")))


_TYPES = {
    "change_case:capital_word_frequency": lambda capital_relation, capital_frequency: (
        f"Write {capital_relation} {capital_frequency} words in all capital letters.",
        _occurs(r"(?<![\w-])[\d-]*[A-Z][A-Z\d-]*(?![\w-])", capital_relation, capital_frequency),
    ),
    "change_case:english_capital": lambda: (
        "WRITE EVERYTHING IN CAPITAL LETTERS.",
        [{"regex": "[A-Z]"}, {"not": {"regex": "[a-z]"}}],
    ),
    "change_case:english_lowercase": lambda: (
        "write everything in lowercase letters, with no capital letter.",
        [{"regex": "[a-z]"}, {"not": {"regex": "[A-Z]"}}],
    ),
    "combination:repeat_prompt": lambda prompt_to_repeat: (
        f"Start by repeating this word for word: {prompt_to_repeat.strip()}",
        [{"regex": rf"(?i)\A{re.escape(prompt_to_repeat.strip())}"}],
    ),
    "combination:two_responses": lambda: (
        "Give two different responses, with ****** between them.",
        [{"regex": r"(?s)\A(?:\*{6})?(?:(?!\*{6}).)++\*{6}(?:(?!\*{6}).)++(?:\*{6})?\Z"}],
    ),
    "detectable_content:number_placeholders": lambda num_placeholders: (
        f"Include at least {num_placeholders} placeholders in square brackets, such as [name].",
        _occurs(r"\[.*?\]", "at least", num_placeholders),
    ),
    "detectable_content:postscript": lambda postscript_marker: (
        f"End with a postscript that starts with {postscript_marker}",
        [{"regex": _postscript(postscript_marker)}],
    ),
    "detectable_format:constrained_response": lambda: (
        'Say one of "My answer is yes.", "My answer is no." and "My answer is maybe."',
        [{"regex": r"My answer is (yes|no|maybe)\."}],
    ),
    "detectable_format:json_format": lambda: ("Reply with valid JSON, and nothing else.", [{"json_schema": True}]),
    "detectable_format:multiple_sections": lambda section_spliter, num_sections: (
        f'Write {num_sections} sections, headed "{section_spliter} 1", "{section_spliter} 2" and so on.',
        _occurs(rf"{re.escape(section_spliter)}\s?\d+", "at least", num_sections),
    ),
    "detectable_format:number_bullet_lists": lambda num_bullets: (
        f"Write exactly {num_bullets} bullet points, each starting with *.",
        [{"bullets": num_bullets}],
    ),
    "detectable_format:number_highlighted_sections": lambda num_highlights: (
        f"Highlight at least {num_highlights} parts with asterisks, such as *highlighted part*.",
        _occurs(r"\*[^\n*]*[^\s*][^\n*]*\*", "at least", num_highlights),
    ),
    "detectable_format:title": lambda: (
        "Include a title in double angular brackets, such as <<My Title>>.",
        [{"regex": r"<<[^\n]*[^\s<>][^\n]*>>"}],
    ),
    # IFEval finds a keyword inside a longer word too.
    "keywords:existence": lambda keywords: (
        f"Use the words {_listed(keywords)}.",
        [{"keywords": [f"*{word}*" for word in keywords]}],
    ),
    "keywords:forbidden_words": lambda forbidden_words: (
        f"Do not use the words {_listed(forbidden_words)}.",
        [{"forbidden": forbidden_words}],
    ),
    "keywords:frequency": lambda relation, keyword, frequency: (
        f'Use the word "{keyword}" {relation} {frequency} times.',
        _occurs(f"(?i:{re.escape(keyword.strip())})", relation, frequency),
    ),
    "keywords:letter_frequency": lambda let_relation, letter, let_frequency: (
        f'Use the letter "{letter}" {let_relation} {let_frequency} times.',
        _occurs(f"(?i:{re.escape(letter)})", let_relation, let_frequency),
    ),
    "length_constraints:nth_paragraph_first_word": lambda first_word, num_paragraphs, nth_paragraph: (
        f'Write exactly {num_paragraphs} paragraphs, and start paragraph {nth_paragraph} with "{first_word}".',
        [
            {"paragraphs": num_paragraphs},
            {"regex": rf"(?is)\A(?>.*?\n\n){{{nth_paragraph - 1}}}\s*['\"]?{re.escape(first_word)}\b"},
        ],
    ),
    # Here a paragraph is what stands between two ***, however many blank lines it has.
    "length_constraints:number_paragraphs": lambda num_paragraphs: (
        f"Write exactly {num_paragraphs} paragraphs, with *** between them.",
        [{"regex": _divided(num_paragraphs)}],
    ),
    "length_constraints:number_sentences": lambda relation, num_sentences: _length(
        "sentences", relation, num_sentences
    ),
    "length_constraints:number_words": lambda relation, num_words: _length("words", relation, num_words),
    "punctuation:no_comma": lambda: ("Do not use any commas.", [{"not": {"contains": ","}}]),
    "startend:end_checker": lambda end_phrase: (
        f"End with exactly these words: {end_phrase.strip()}",
        [{"regex": rf'(?i){re.escape(end_phrase.strip())}"*\Z'}],
    ),
    "startend:quotation": lambda: (
        'Put the whole reply inside double quotation marks: "like this".',
        [{"starts_with": '"'}, {"ends_with": '"'}],
    ),
}
