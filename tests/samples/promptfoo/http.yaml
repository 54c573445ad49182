prompts: ["Q: {{question}}"]
providers:
  - id: https
    label: shop
    config:
      url: https://example.com/chat
      method: POST
      headers: {Content-Type: application/json, Authorization: Bearer hunter2hunter2}
      body:
        model: shop
        messages: [{role: user, content: "{{ prompt }}"}]
        context: "{{ context | default('none') }}"
        user: "id-{{ user }}"
        cart: "{{ cart | dump }}"
        stream: false
      transformResponse: json.choices[0]?.message['content']
tests:
  - {vars: {question: 'a "b"', user: 7, cart: {n: 1}}, assert: [{type: contains, value: Q}]}
  - {vars: {question: c, user: x, context: FAQ, cart: [1]}}
