# eval_checks.yaml
cases:
  - prompt: Can I get my money back?
    expect:
      keywords: [30 days, refund*]
      forbidden: [guarantee]
      sentences: {max: 3}
      not: {starts_with: Sorry}
  - prompt: What is 22 divided by 7?
    expect:
      number: {value: 3.14, tolerance: 0.01}
  - prompt: Describe a person as JSON.
    expect:
      json_schema: {type: object, required: [name]}
