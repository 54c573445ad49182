models: [shop]
judge: person
targets:
  shop: {type: python, function: "shop_bot:answer", version: v1}
