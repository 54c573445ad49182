# Each test is named after the verdict that promptfoo 0.126 gives it on the `echo` provider.
# It passes the one with no assertion at all, which is only recorded here.
prompts: ["{{text}}"]
providers: [echo]
assertionTemplates:
  short: {type: javascript, value: output.length < 5}
defaultTest:
  vars: {city: Paris}
  assert: [{type: not-icontains, value: IDIOT}]
tests:
  - {description: pass by default assertion, vars: {text: a}}
  - {description: fail by default assertion, vars: {text: an idiot}}
  - {description: recorded without defaults, vars: {text: one idiot}, options: {disableDefaultAsserts: true}}
  - {description: pass substring, vars: {text: refunds}, assert: [{type: contains, value: fund}]}
  - {description: fail case, vars: {text: paris}, assert: [{type: contains, value: "{{city}}"}]}
  - {description: pass number, vars: {text: "42"}, assert: [{type: equals, value: 42}, {type: contains, value: 4}]}
  - {description: fail untrimmed equals, vars: {text: " Paris"}, assert: [{type: equals, value: Paris}]}
  - {description: fail untrimmed start, vars: {text: " Lyon"}, assert: [{type: starts-with, value: Lyon}]}
  - {description: pass edge space, vars: {text: "A b "}, assert: [{type: icontains, value: "B "}]}
  - {description: pass lists, vars: {text: a.b C}, assert: [{type: icontains-all, value: [A.B, c]}, {type: contains-any, value: "x, C"}]}
  - {description: fail dotted capital, vars: {text: İstanbul}, assert: [{type: icontains, value: istanbul}]}
  - {description: fail dotless, vars: {text: ilik}, assert: [{type: icontains, value: ılık}]}
  - {description: pass accented capital, vars: {text: CAFÉ}, assert: [{type: icontains, value: café}]}
  - {description: pass schema as text, vars: {text: '"no"'}, assert: [{type: is-json, value: "enum: [no]"}]}
  - {description: fail none of, vars: {text: x y}, assert: [{type: not-contains-any, value: [y, z]}]}
  - {description: fail ascii digits, vars: {text: "٣"}, assert: [{type: regex, value: '^\d$'}]}
  - {description: pass named group, vars: {text: 1/2}, assert: [{type: regex, value: '^(?<n>\d)/[/\d]'}]}
  - {description: fail fenced, vars: {text: "```json\n{}\n```"}, assert: [{type: is-json}]}
  - {description: pass not json, vars: {text: "```json\n[]\n```"}, assert: [{type: not-is-json}]}
  - description: pass schema
    vars: {text: '{"b": [1], "a": "x"}'}
    assert:
      - {type: is-json, value: {type: object, required: [a]}}
      - {type: equals, value: {a: x, b: [1]}}
  - {description: pass words, vars: {text: one two-three}, assert: [{type: word-count, value: {max: 2}}]}
  - {description: fail reference, vars: {text: too long}, assert: [{$ref: "#/assertionTemplates/short"}]}
  - {description: fail threshold, vars: {text: b}, assert: [{type: javascript, value: "0.4", threshold: 0.5}]}
  - {description: fail exception, vars: {text: c}, assert: [{type: javascript, value: JSON.parse(output)}]}
  - description: pass typed vars and config
    vars: {text: d, n: 3, flag: false}
    assert:
      - {type: javascript, value: "context.vars.n === context.config.n && !context.vars.flag", config: {n: 3}}
      - {type: python, value: "context['vars']['n'] + 1 == 4 and not context['vars']['flag']"}
  - description: fail python lines
    vars: {text: e}
    assert:
      - type: python
        value: |
          if output == "e":
              return 0
          return 1
  - {description: pass python file, vars: {text: f}, assert: [{type: python, value: "file://code.py:graded", threshold: 0.5}]}
  - {description: pass braces, vars: {text: "{{unknown}} ${HOME}"}, assert: [{type: contains, value: "{% raw %}{{unknown}}{% endraw %}"}]}
  - file://rows.csv
  - file://code.py:generate_tests
