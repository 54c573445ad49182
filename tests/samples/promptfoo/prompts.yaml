prompts:
  - file://prompts.txt
  - {id: "file://chat.json", label: chat}
  - file://code.py:prompt
providers:
  - openai:chat:bot
  - {id: "openai:chat:gpt-5.4-mini", label: thinker, config: {temperature: 1, max_completion_tokens: 50}, prompts: [chat]}
tests:
  - vars:
      question: ['Say "hi"', "What of {{n}}?"]
      n: 3.0
      on: true
      doc: file://docs/*.txt
      items: [{name: a, values: []}, {name: b}]
    assert: [{type: icontains, value: "yes"}]
