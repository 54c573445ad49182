# pytest example_suites/reprompting
# The summary counts first-try passes apart from passes after reprompting.
system: You answer for a bicycle shop.
reprompt: {max_iterations: 3}
cases:
  - id: returns
    context: Returns are accepted for 30 days.
    prompt: How long do I have to return a helmet?
    expect:
      answer: 30 days       # a reference: the feedback never quotes it
  - id: short
    prompt: Describe a bicycle.
    expect:
      words: {max: 40}      # a requirement: the feedback names it
