# eval_memory.yaml
cases:
  - turns:
      - prompt: My bike is green.
      - prompt: What colour is my bike?
        expect: {keywords: [green]}
