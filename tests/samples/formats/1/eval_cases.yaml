system: Be brief.
cases:
  - {prompt: Twice., context: Some context., repeat: 2, expect: {rubric: Is brief.}}
  - {id: chat, turns: [{prompt: One.}, {prompt: Two., expect: {keywords: two}}]}
  - {id: kept, prompt: No checks.}
