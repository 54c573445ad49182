system: You answer for a bicycle shop, in one short sentence.
expect: {forbidden: [as an AI]}
cases:
  - id: returns
    context: Returns are accepted for 30 days.
    prompt: How many days do I have to return a {{item}}?
    vars: {item: helmet}
    tags: [policy]
    expect:
      keywords: [30 days]
      words: {max: 40}

  - id: remembers
    turns:
      - prompt: My bike is green.
      - prompt: What colour is my bike?
        expect: {keywords: [green]}

  - id: total
    prompt: What is 487 times 23?
    expect: {number: 11201}
    xfail: {smol: a model this small cannot multiply}
