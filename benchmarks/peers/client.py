"""Call the model that the command line names with the provider's own SDK, for peers that make no calls themselves."""

import sys

provider, model = sys.argv[1].split("/")

if provider == "openai":
    from openai import AsyncOpenAI

    client = AsyncOpenAI()
else:
    from anthropic import AsyncAnthropic

    client = AsyncAnthropic()


async def ask(prompt):
    messages = [{"role": "user", "content": prompt}]
    if provider == "openai":
        completion = await client.chat.completions.create(model=model, messages=messages)
        return completion.choices[0].message.content
    message = await client.messages.create(model=model, messages=messages, max_tokens=1024)
    return message.content[0].text
