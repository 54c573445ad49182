# pytest example_suites/chatbots
# It needs the extra `browser`, and writes llmeval-out/latest/eval_prompts.results.xlsx.
models: [Harbour, Compass]
targets:
  Harbour:
    type: browser
    url: ${HARBOUR_URL}
    modes: {Thinking: "text=Thinking", Weather: "text=Weather", Legal: "text=Legal"}
  Compass:
    type: browser
    url: ${COMPASS_URL}
    compare_only: true
    modes: {Search: 'text="Search"', Research: "text=Research"}
    mode_from: {Harbour: {Thinking: Research, "*": Search}}
