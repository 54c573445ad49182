classify:
  task_strategy: arc_agi
  base_data_path: ../../data/grids
  data: tasks
  prompt_design_strategy: [basic, basic_with_context, i3]
  attempts: 2
  max_output_tokens: 1000
  expect: {accuracy: 0.5}
