tools: [{type: function, function: {name: refund, parameters: {type: object}}}]
mocks: {refund: [{when: {order: A1}, returns: done}, {error: no such order}]}
cases:
  - {id: refunds, prompt: Refund A1, expect: {tool_calls: [refund], rubric: Is kind.}}
  - {id: fails, prompt: Refund A2, expect: {tool_calls: {never: [refund]}}}
  - {id: customer, user: {goal: Get a refund., max_turns: 1}, overall: {tool_calls: [refund]}}
