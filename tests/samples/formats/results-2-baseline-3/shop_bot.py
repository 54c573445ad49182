def answer(prompt, vars):
    return f"You have {14 if vars['Country'] == 'UK' else 30} days."
