system: You answer for a bicycle shop, in one short sentence.
expect: {forbidden: [as an AI]}
cases:
  - id: returns
    context: You can return a helmet within 30 days.
    prompt: When can I return a {{item}}?
    vars: {item: helmet}
    tags: [policy]
    expect:
      keywords: [30 days]
      words: {max: 40}

  - id: remembers
    system: Answer with the name alone.
    turns:
      - prompt: What is the capital of France?
      - prompt: And of Germany?
        expect: {keywords: [Berlin]}

  - id: total
    prompt: What is 48731 times 2309?
    expect: {number: 112519879}
    xfail: {smol: a model this small cannot multiply}
