"""A metric of DeepEval and one of ragas, as `python` checks.

Needs OPENAI_API_KEY, and `pip install deepeval ragas "langchain-community<0.4.2"`. ragas 0.4.3 fails with a later one.
"""

from deepeval.metrics import AnswerRelevancyMetric
from deepeval.test_case import LLMTestCase
from openai import AsyncOpenAI
from ragas.llms import llm_factory
from ragas.metrics.collections import Faithfulness

from pytest_llmeval import Verdict

MODEL = "gpt-5.4-mini"


async def relevancy(exchange):
    metric = AnswerRelevancyMetric(model=MODEL)  # it keeps its last score, so each reply needs its own
    case = LLMTestCase(input=exchange.prompt, actual_output=exchange.reply.text)
    score = await metric.a_measure(case, _show_indicator=False)
    return Verdict(True, metric.reason, score)  # `min` decides


async def faithfulness(exchange):
    passages = list(exchange.reply.context or [exchange.context])
    async with AsyncOpenAI() as client:
        metric = Faithfulness(llm=llm_factory(MODEL, client=client))
        result = await metric.ascore(exchange.prompt, exchange.reply.text, passages)
    return result.value
