"""Serves a small vision model on loopback over the OpenAI chat protocol, for classification_scores.py.

Needs torch and transformers. Usage: python benchmarks/classification_vlm_server.py PORT
"""

import base64
import io
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import PIL.Image
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


class Model:
    def __init__(self):
        # Splitting would turn each image into 17.
        self.processor = AutoProcessor.from_pretrained(MODEL, do_image_splitting=False)
        self.network = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.bfloat16)

    def complete(self, request):
        images, messages = [], []
        for message in request["messages"]:
            content = message["content"]
            parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
            images += [decoded(part["image_url"]["url"]) for part in parts if part["type"] == "image_url"]
            shown = [{**part, "text": part["text"] + "\n"} if "text" in part else {"type": "image"} for part in parts]
            messages.append({"role": message["role"], "content": shown})
        prompt = self.processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = self.processor(text=prompt, images=images or None, return_tensors="pt").to(torch.bfloat16)
        limit, read = request.get("max_tokens", 200), inputs["input_ids"].shape[1]
        with torch.inference_mode():
            written = self.network.generate(**inputs, max_new_tokens=limit, do_sample=False)[0, read:]
        message = {"role": "assistant", "content": self.processor.decode(written, skip_special_tokens=True).strip()}
        return {
            "choices": [{"message": message, "finish_reason": "length" if len(written) >= limit else "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": len(written)},
        }


def decoded(data_url):
    return PIL.Image.open(io.BytesIO(base64.b64decode(data_url.partition(",")[2]))).convert("RGB")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.model.complete(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    server.model = Model()
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
