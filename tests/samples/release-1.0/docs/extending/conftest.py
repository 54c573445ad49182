# conftest.py
from pytest_llmeval import CheckType, Reply, SetupError, Target, TargetType, Verdict


def max_lines(limit, setup):  # runs at collection
    if limit > 1000:
        raise SetupError("is too large to ever fail. Lower it.")

    def check(exchange):  # may be async
        lines = len(exchange.reply.text.splitlines())
        return Verdict(lines <= limit, f"{lines} lines")

    return check


class Parrot(Target):
    def __init__(self, setup):
        self.greeting = setup.settings["greeting"]

    async def send(self, request):
        return Reply(f"{self.greeting} {request.message.text}")


def pytest_llmeval_checks():
    return [CheckType("max_lines", max_lines, schema={"type": "integer", "minimum": 1})]


def pytest_llmeval_targets():
    return [TargetType("parrot", Parrot, settings={"greeting": {"type": "string"}}, shorthand="greeting")]
