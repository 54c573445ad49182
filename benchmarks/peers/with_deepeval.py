import asyncio
import csv
from pathlib import Path

from client import ask
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase


class Keyword(BaseMetric):
    threshold = 1
    __name__ = "Keyword"

    def measure(self, case, *args, **options):
        self.success = case.expected_output in case.actual_output
        self.score = float(self.success)
        return self.score

    async def a_measure(self, case, *args, **options):
        return self.measure(case)

    def is_successful(self):
        return self.success


async def answered_cases():
    slots = asyncio.Semaphore(100)

    async def answered(row):
        async with slots:
            text = await ask(row["Prompt"])
        return LLMTestCase(input=row["Prompt"], actual_output=text, expected_output=row["Expected Keywords"])

    return await asyncio.gather(*map(answered, csv.DictReader(Path("eval_cases.csv").read_text("utf-8").splitlines())))


result = evaluate(
    asyncio.run(answered_cases()),
    [Keyword()],
    async_config=AsyncConfig(max_concurrent=100),
    cache_config=CacheConfig(write_cache=False),  # its fastest setting, by far
    display_config=DisplayConfig(show_indicator=False, print_results=False),
)
assert all(case.success for case in result.test_results)
