def graded(output, context):
    return {"pass": output == "f", "score": 0.9, "reason": "graded"}


def generate_tests():
    return [{"description": "fail generated", "vars": {"text": "g"}, "assert": [{"type": "equals", "value": "h"}]}]


def prompt(context):
    return [{"role": "user", "content": f"In Python: {context['vars']['question']}"}]


def call_api(prompt, options, context):
    return {"output": {"said": prompt, "tone": options["config"]["tone"], "n": context["vars"]["n"] + 1}}
