classify: {task_strategy: text_classification, data: texts.csv, num_train_examples: 1, prompt_design_strategy: i3, reuse_classification_prompt: true}
