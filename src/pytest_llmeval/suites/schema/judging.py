"""The keys of the judge."""

from ...core.vocabulary import TEXTS, described

JUDGE_SETTINGS = {"judge": described(TEXTS, "The judging model, or several. --llm-judge wins over this")}
