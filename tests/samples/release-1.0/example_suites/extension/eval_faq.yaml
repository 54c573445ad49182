# Needs this folder's package: pip install ./example_suites/extension
models: [faq]
targets:
  faq: {type: faq, file: faq.csv}
cases:
  - id: returns
    prompt: How can I return my bike?
    expect: {links_within: shop.example.com, keywords: [form]}
