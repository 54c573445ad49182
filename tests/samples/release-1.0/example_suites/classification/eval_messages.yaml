classify:
  task_strategy: text_classification
  base_data_path: ../../data/messages
  data: messages.csv
  prompt_design_strategy: [basic, basic_with_context, i3]
  num_train_examples: 2
  max_output_tokens: 500
  expect: {accuracy: 0.8, recall: {repair: 0.7}}
