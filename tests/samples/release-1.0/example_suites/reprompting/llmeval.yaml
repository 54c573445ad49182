# Runs here with no key, and needs the extra `local`. --llm-model picks another.
models: [smol]
targets:
  smol:
    type: local
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    params: {temperature: 0, max_tokens: 120}
