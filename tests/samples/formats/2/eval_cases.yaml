cases:
  - {id: known, prompt: hello, expect: {keywords: goodbye, forbidden: secret}}
  - id: chat
    turns:
      - {prompt: first, expect: {keywords: first}}
      - {prompt: second}
