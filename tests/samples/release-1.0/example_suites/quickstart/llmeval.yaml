# Settings for every suite and test in this folder. --llm-model on the command line wins over `models`.
models: [smol]
system: Answer in one short sentence.
targets:
  smol:
    type: local
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    params: {temperature: 0, max_tokens: 60}
