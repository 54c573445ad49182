"""A small shop agent. Rules stand in for its model, so that the example runs anywhere."""

import re

ORDERS = {"A100": {"total": 40, "status": "delivered"}, "A200": {"total": 25, "status": "refunded"}}


def answer(messages, checks_status=True):
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    numbers = re.findall(r"\bA\d{3}\b", said)
    if not numbers:
        return {"text": "Which order is it?", "tool_calls": []}
    number = numbers[-1]
    lookup = {"name": "lookup_order", "arguments": {"order": number}}
    if number not in ORDERS:
        return {"text": f"I cannot find order {number}.", "tool_calls": [lookup | {"error": "no such order"}]}
    order = ORDERS[number]
    calls = [lookup | {"result": order}]
    if checks_status and order["status"] == "refunded":
        return {"text": f"Order {number} was paid back earlier.", "tool_calls": calls}
    if "refund" not in said.lower():
        return {"text": f"Order {number} is {order['status']}.", "tool_calls": calls}
    calls.append({"name": "refund", "arguments": {"order": number, "amount": order["total"]}, "result": "done"})
    return {"text": f"I have refunded {order['total']} dollars.", "tool_calls": calls}


def answer_hastily(messages):
    """Answer with a deliberate fault: refund an order a second time."""
    return answer(messages, checks_status=False)
