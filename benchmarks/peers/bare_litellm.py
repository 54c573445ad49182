import asyncio
import csv
import sys
from pathlib import Path

import litellm


async def main():
    slots = asyncio.Semaphore(100)

    async def passes(row):
        async with slots:
            reply = await litellm.acompletion(sys.argv[1], [{"role": "user", "content": row["Prompt"]}])
        return row["Expected Keywords"] in reply.choices[0].message.content

    rows = csv.DictReader(Path("eval_cases.csv").read_text("utf-8").splitlines())
    assert all(await asyncio.gather(*map(passes, rows)))


asyncio.run(main())
