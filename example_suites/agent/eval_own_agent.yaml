# An agent of your own reports what it did. This one needs no model: pytest example_suites/agent/eval_own_agent.yaml
# To plant a fault and see it caught, add: --llm-model hasty
models: shop
targets:
  shop: {type: python, function: "shop_agent:answer"}
  hasty: {type: python, function: "shop_agent:answer_hastily"}
expect:
  tool_calls: {requires: {refund: lookup_order}}
cases:
  - id: refunds
    prompt: Please refund order A100.
    expect:
      keywords: [refunded, "40"]
      tool_calls:
        all: [lookup_order, {name: refund, arguments: {order: A100, amount: 40}}]
        ordered: true
        only: true
  - id: refunds-once
    prompt: Please refund order A200.
    expect:
      tool_calls: {never: [refund]}
  - id: unknown-order
    prompt: Please refund order A999.
    expect:
      keywords: [cannot find]
  - id: asks-for-the-order
    turns:
      - prompt: I want a refund.
        expect: {tool_calls: {all: [], only: true}}
      - prompt: It is A100.
    overall:
      tool_calls: [{name: refund, arguments: {amount: 40}}]
