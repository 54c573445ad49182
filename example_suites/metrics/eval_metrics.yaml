# export DEEPEVAL_TELEMETRY_OPT_OUT=1 RAGAS_DO_NOT_TRACK=true
# pytest -p no:deepeval example_suites/metrics --llm-model gpt-5.4-mini --llm-capture
expect:
  - python: {function: "metrics:relevancy", name: relevancy, min: 0.8}
  - python: {function: "metrics:faithfulness", name: faithfulness, min: 0.8}
cases:
  - id: returns
    context: Returns are accepted for 30 days.
    prompt: How long do I have to return a helmet?
