# eval_bicycles.yaml
reprompt: true                  # for every case; in llmeval.yaml it covers sheets too
cases:
  - prompt: Describe a bicycle.
    expect: {words: {max: 12}}
    reprompt: {max_iterations: 3, latency_limit_ms: 20000}
  - prompt: Name a part of a bicycle.
    expect: {forbidden: [engine]}
    reprompt: false
