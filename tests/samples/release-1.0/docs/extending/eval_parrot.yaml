# eval_parrot.yaml
models: [parrot:Hello]
cases:
  - prompt: Polly
    expect: {max_lines: 1}
