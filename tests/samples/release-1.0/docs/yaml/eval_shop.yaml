# eval_shop.yaml
system: You answer for a bicycle shop.      # top-level keys are defaults for every case
expect: {forbidden: [as an AI]}
cases:
  - id: returns
    prompt: How long do I have to return a {{item}}?
    vars: {item: helmet}
    context: Returns are accepted for 30 days.
    tags: [policy]
    expect:
      keywords: [30 days]
      rubric: Gives the return window and promises nothing else.
  - id: remembers
    turns:
      - prompt: My bike is green.
      - prompt: What colour is my bike?
        expect: {keywords: [green]}
    repeat: 5
    min_pass: 4
    xfail: {small-bot: forgets earlier turns}
