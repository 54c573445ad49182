"""Run reprompting outside pytest, around any model that litellm knows: python pipeline.py openai/gpt-5.4-mini"""

import sys

import litellm

from pytest_llmeval import RepromptingConfig, run_reprompting_pipeline


def ask(template, system_prompt, context, user_query):
    prompt = template.substitute(system_prompt=system_prompt, context=context, user_query=user_query)
    return litellm.completion(sys.argv[1], [{"role": "user", "content": prompt}]).choices[0].message.content


if __name__ == "__main__":
    result = run_reprompting_pipeline(
        ask,
        "Can I return a helmet that cost $40?",
        system_prompt="You answer for a bicycle shop.",
        context="Returns are accepted for 30 days.",
        user_instructions=["Use at most 25 words."],
        reprompting_config=RepromptingConfig(
            detectors=[{"instruction": "Use at most 25 words.", "words": {"max": 25}}], return_summary=True
        ),
    )
    print(result["best_response"], result["summary"], sep="\n")
