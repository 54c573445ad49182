def agree(prompt):
    return '{"reason": "scripted", "pass": true}'
