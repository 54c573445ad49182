"""Add the check `links_within` and the target type `faq`."""

import csv
import difflib
import re
from urllib.parse import urlsplit

from pytest_llmeval import CallError, CheckType, Reply, Target, TargetType, Verdict


def links_within(host, setup):
    def check(exchange):
        links = re.findall(r"https?://[^\s)>]+", exchange.reply.text)
        outside = [link for link in links if urlsplit(link).hostname != host]
        return Verdict(not outside, f"links to {outside[0]}" if outside else f"no link leaves {host}")

    return check


class Faq(Target):
    """Gives the answer of the most similar question in a CSV file: the baseline that a chatbot should beat."""

    def __init__(self, setup):
        with (setup.folder / setup.settings["file"]).open(encoding="utf-8", newline="") as file:
            self.answers = dict(csv.reader(file))

    async def send(self, request):
        matches = difflib.get_close_matches(request.message.text, self.answers, n=1)
        if not matches:
            raise CallError("no question in the file is similar.")
        return Reply(self.answers[matches[0]], sources=tuple(matches), cost=0)


def pytest_llmeval_checks():
    return [CheckType("links_within", links_within, schema={"type": "string"})]


def pytest_llmeval_targets():
    return [TargetType("faq", Faq, settings={"file": {"type": "string"}}, required=("file",), shorthand="file")]
