# The same shop with a model as the agent. The plugin plays the tools, and the model also plays a customer.
#   pytest example_suites/agent/eval_mocked.yaml --llm-model NAME --llm-user NAME
system: >-
  You work for a shop. Look an order up before anything else. When asked for a refund, refund the order's total,
  unless its status is "refunded". Answer in one sentence.
tools: {file: tools.json}
mocks:
  lookup_order:
    - {when: {order: A100}, returns: {total: 40, status: delivered}}
    - {when: {order: A200}, returns: {total: 25, status: refunded}}
    - {error: no such order}
  refund: {returns: done}
max_steps: 4
user_model: openai/gpt-5.4-mini
models: openai/gpt-5.4-mini
expect:
  tool_calls: {requires: {refund: lookup_order}}
cases:
  - id: status
    prompt: What is the status of order A100?
    expect:
      keywords: [delivered]
      tool_calls: {all: [{name: lookup_order, arguments: {order: A100}}], only: true}
  - id: refunds
    prompt: Please refund order A100.
    expect:
      tool_calls: [{name: refund, arguments: {order: A100, amount: 40}}]
  - id: refunds-once
    prompt: Please refund order A200.
    expect:
      tool_calls: {never: [refund]}
  - id: customer
    user: {goal: Get a refund for order A100., persona: In a hurry., max_turns: 2}
    overall:
      tool_calls: [{name: refund, arguments: {amount: 40}}]
