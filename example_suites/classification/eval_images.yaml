# pytest example_suites/classification/eval_images.yaml --llm-model openai/gpt-5.4-mini
classify:
  task_strategy: image_classification
  base_data_path: ../../data
  prompt_design_strategy: [basic, basic_with_context, i3]
  select_train_examples: random
  num_train_examples: 3
  num_test_examples: 24
  max_output_tokens: 500
  seed: 0
  expect: {accuracy: 0.75}
