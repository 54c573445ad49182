"""Serve SmolVLM and SmolLM2 on loopback over the OpenAI chat protocol, for classification_scores.py.

`local:` takes no images. Needs torch and transformers. Decoding is greedy, so a run can be repeated. Usage: python
benchmarks/classification_server.py PORT
"""

import base64
import functools
import io
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import PIL.Image
import torch
import transformers


@functools.cache
def load(name):
    if "VLM" in name:
        # Splitting would turn each image into 17.
        processor = transformers.AutoProcessor.from_pretrained(name, do_image_splitting=False)
        return processor, transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return tokenizer, transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)


def with_images(processor, messages):
    images, turns = [], []
    for message in messages:
        content = message["content"]
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
        images += [PIL.Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]
        shown = [{**part, "text": part["text"] + "\n"} if "text" in part else {"type": "image"} for part in parts]
        turns.append({"role": message["role"], "content": shown})
    prompt = processor.apply_chat_template(turns, add_generation_prompt=True)
    return processor(text=prompt, images=images, return_tensors="pt")


def complete(request):
    processor, network = load(request["model"])
    if "VLM" in request["model"]:
        inputs = with_images(processor, request["messages"])
    else:
        inputs = processor.apply_chat_template(request["messages"], add_generation_prompt=True, return_tensors="pt")
    limit, read = request["max_tokens"], inputs["input_ids"].shape[1]
    written = network.generate(**inputs, max_new_tokens=limit, do_sample=False)[0, read:]
    message = {"role": "assistant", "content": processor.decode(written, skip_special_tokens=True).strip()}
    return {
        "choices": [{"message": message, "finish_reason": "length" if len(written) >= limit else "stop"}],
        "usage": {"prompt_tokens": read, "completion_tokens": len(written)},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.dumps(complete(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
