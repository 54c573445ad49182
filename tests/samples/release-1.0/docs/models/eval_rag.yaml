# eval_rag.yaml
models: [python:shop_bot:answer]
cases:
  - prompt: How long do I have to return a helmet?
    expect: {keywords: [30 days], sources: [returns.md]}
