models: bot
targets:
  bot: {type: direct, model: scripted, base_url: "http://127.0.0.1:37041/v1", headers: {X-Routing-Key: blue}}
cases:
  - {prompt: Say hello., expect: {keywords: [hello]}}
