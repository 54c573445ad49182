"""A Hugging Face chat model with continuous batching, for a benchmark on a CPU. Needs torch and transformers.

Every step takes one token of each running reply, and any new prompt, through the model as one row. Only attention
tells them apart, so nothing is padded and a finished reply makes room at once.
"""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field

from pytest_llmeval import Reply, Request, Target

TEMPERATURE, TOP_K = 0.7, 40


@dataclass(eq=False)
class _Sequence:
    unread: list[int]
    limit: int
    done: asyncio.Future[Reply]
    length: int = 0
    written: list[int] = field(default_factory=list)
    memory: dict = field(default_factory=dict)  # keys and values, by layer


class BatchedModel(Target):
    concurrency = 64

    def __init__(self, name: str) -> None:
        self._name = name
        self._running: list[_Sequence] = []
        self._stepping = asyncio.Lock()

    def __repr__(self) -> str:
        """This is in the cache key."""
        return f"BatchedModel({self._name}, {TEMPERATURE}, {TOP_K})"

    async def open(self) -> None:
        import torch
        import transformers

        torch.set_num_threads(1)
        transformers.AttentionInterface.register("packed", self._attend)
        self._torch, self._tokenizer = torch, transformers.AutoTokenizer.from_pretrained(self._name)
        self._model = transformers.AutoModelForCausalLM.from_pretrained(
            self._name, dtype=torch.bfloat16, attn_implementation="packed"
        )
        # Otherwise oneDNN lays each weight out anew at every step, which takes longer than the product itself.
        dnn = torch.ops.mkldnn
        for layer in self._model.modules():
            if isinstance(layer, torch.nn.Linear) and layer.bias is None and dnn._is_mkldnn_bf16_supported():
                weight = dnn._reorder_linear_weight(layer.weight.detach(), self.concurrency)
                layer.forward = lambda x, weight=weight: dnn._linear_pointwise(x, weight, None, "none", [], "")

    async def send(self, request: Request) -> Reply:
        chat = self._tokenizer.apply_chat_template(request.as_openai(), add_generation_prompt=True, tokenize=False)
        own = _Sequence(self._tokenizer.encode(chat), request.max_tokens, asyncio.get_running_loop().create_future())
        self._running.append(own)
        while not own.done.done():
            if self._stepping.locked():
                await asyncio.wait([own.done], timeout=0.3)
                continue
            async with self._stepping:
                self._batch = list(self._running)
                for sequence, token in zip(self._batch, await asyncio.to_thread(self._step), strict=True):
                    self._take(sequence, token)
        return own.done.result()

    def _take(self, sequence: _Sequence, token: int) -> None:
        sequence.length += len(sequence.unread)
        sequence.unread = [token]
        sequence.written.append(token)
        has_ended = token == self._tokenizer.eos_token_id
        if has_ended or len(sequence.written) == sequence.limit:
            self._running.remove(sequence)
            text = self._tokenizer.decode(sequence.written, skip_special_tokens=True)
            sequence.done.set_result(Reply(text, finish_reason="stop" if has_ended else "length"))

    def _step(self) -> list[int]:
        torch, batch = self._torch, self._batch
        with torch.inference_mode():
            logits = self._model(
                input_ids=torch.tensor([[token for s in batch for token in s.unread]]),
                position_ids=torch.tensor([[s.length + i for s in batch for i in range(len(s.unread))]]),
                logits_to_keep=torch.tensor([len(s.unread) for s in batch]).cumsum(0) - 1,
                use_cache=False,
            ).logits[0]
            best, tokens = logits.float().topk(TOP_K)
            return tokens.gather(1, (best / TEMPERATURE).softmax(1).multinomial(1))[:, 0].tolist()

    def _attend(self, module, query, key, value, mask, **_):
        torch, sizes, outputs = self._torch, [len(sequence.unread) for sequence in self._batch], []
        attention, groups = torch.nn.functional.scaled_dot_product_attention, key.shape[1]
        pieces = zip(self._batch, query.split(sizes, 2), torch.stack([key, value]).split(sizes, 3), strict=True)
        for sequence, own, new in pieces:
            start, end = sequence.length, sequence.length + own.shape[2]
            if start == 0:
                sequence.memory[module.layer_idx] = key.new_empty(2, 1, groups, end + sequence.limit, key.shape[3])
            memory = sequence.memory[module.layer_idx]
            memory[:, :, :, start:end] = new
            keys, values = memory[:, :, :, :end]
            if start == 0:
                outputs.append(attention(own, keys, values, is_causal=True, enable_gqa=True))
            else:  # heads that share their keys go as rows of one head
                outputs.append(attention(own.reshape(1, groups, -1, own.shape[3]), keys, values).reshape(own.shape))
        return torch.cat(outputs, 2).transpose(1, 2), None
