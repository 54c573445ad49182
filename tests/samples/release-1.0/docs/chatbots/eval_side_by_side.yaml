# eval_side_by_side.yaml
models: [ours, theirs]
targets:
  ours:
    type: direct
    model: small
    modes: {Quick: {}, Thinking: {params: {reasoning_effort: high}}}
  theirs:
    type: direct
    model: rival
    compare_only: true
    modes: {Search: {}, Research: {model: rival-deep}}
    mode_from: {ours: {Thinking: Research, "*": Search}}
cases:
  - prompt: Why is the sky blue?
    mode: Thinking
    expect: {keywords: [blue]}
