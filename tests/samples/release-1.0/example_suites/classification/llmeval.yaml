files:
  eval_routing.csv:
    system: "Which team should answer this message to a bicycle shop? Reply with one word: billing, delivery or repair."
    expect: {accuracy: 0.8, macro_f1: 0.75}
