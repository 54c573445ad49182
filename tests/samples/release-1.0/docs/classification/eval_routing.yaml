# eval_routing.yaml
system: "Which team should answer? Reply with one word: billing, delivery or repair."
labels: [billing, delivery, repair]
expect: {accuracy: 0.9}
cases:
  - {prompt: I was charged twice., expect: {label: billing}}
  - {prompt: Where is my parcel?, expect: {label: delivery}}
  - {prompt: My chain keeps falling off., expect: {label: repair}}
