# A scripted server answered at this address when the samples were recorded.
models:
- bot
judge: judge
user_model: user
targets:
  bot:
    type: direct
    model: bot
    base_url: http://127.0.0.1:35757/v1
  judge:
    type: direct
    model: judge
    base_url: http://127.0.0.1:35757/v1
  user:
    type: direct
    model: user
    base_url: http://127.0.0.1:35757/v1
judge_controls: 'off'
