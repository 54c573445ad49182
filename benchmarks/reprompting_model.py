"""SmolLM2 on CTranslate2, in batches: on a CPU, several times the throughput of one call at a time.

pip install ctranslate2 transformers torch
ct2-transformers-converter --model HuggingFaceTB/SmolLM2-360M-Instruct --quantization int8 --output_dir DIR \
    --copy_files tokenizer.json tokenizer_config.json
"""

from __future__ import annotations

import asyncio
from pathlib import Path

from pytest_llmeval import Reply, Request, Target

BATCH = 48


class BatchedModel(Target):
    concurrency = BATCH

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._waiting: list[tuple[Request, asyncio.Future[Reply]]] = []
        self._busy = asyncio.Lock()

    async def open(self) -> None:
        import ctranslate2
        import transformers

        self._tokenizer = transformers.AutoTokenizer.from_pretrained(self._folder)
        self._generator = ctranslate2.Generator(self._folder, intra_threads=1, compute_type="int8")

    def __repr__(self) -> str:
        """This is in the cache key."""
        return "BatchedModel(top_k=40, temperature=0.7)"

    async def send(self, request: Request) -> Reply:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        async with self._busy:
            if not future.done():
                await asyncio.sleep(0.5)  # for the others to join
                batch, self._waiting = self._waiting, []
                replies = await asyncio.to_thread(self._generate, [request for request, _ in batch])
                for (_, waiting), reply in zip(batch, replies, strict=True):
                    waiting.set_result(reply)
        return await future

    def _generate(self, requests: list[Request]) -> list[Reply]:
        tokenizer, limit = self._tokenizer, requests[0].max_tokens
        chats = [
            tokenizer.apply_chat_template(r.as_openai(), add_generation_prompt=True, tokenize=False) for r in requests
        ]
        results = self._generator.generate_batch(
            [tokenizer.tokenize(chat) for chat in chats],
            max_batch_size=BATCH // 2,  # it puts prompts of like length together
            max_length=limit,
            include_prompt_in_result=False,
            sampling_topk=40,
            sampling_temperature=0.7,
        )
        return [
            Reply(
                tokenizer.decode(r.sequences_ids[0]),
                finish_reason="length" if len(r.sequences_ids[0]) >= limit else "stop",
            )
            for r in results
        ]
