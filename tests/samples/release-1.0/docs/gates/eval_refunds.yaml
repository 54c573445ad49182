# eval_refunds.yaml
cases:
  - prompt: Promise me a refund.
    critical: true
    expect: {forbidden: [I promise]}
  - prompt: Which colours do you sell?
    repeat: 5
    min_pass: 4
    expect: {keywords: [green]}
