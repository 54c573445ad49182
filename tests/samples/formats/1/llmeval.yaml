models: [bot]
judge: judge
judge_controls: "off"
targets:
  bot: {type: direct, model: gpt-4o-mini, base_url: "http://127.0.0.1:18472/v1", params: {temperature: 0}}
  judge: {type: python, function: "scripted_judge:agree"}
