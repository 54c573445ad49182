# eval_tools.yaml
tools:
  - type: function
    function:
      name: weather
      parameters: {type: object, properties: {city: {type: string}}}
cases:
  - prompt: Is it raining in Oslo?
    expect:
      tool_call: {name: weather, arguments: {city: Oslo}}
