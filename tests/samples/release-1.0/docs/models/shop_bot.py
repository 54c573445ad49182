# shop_bot.py
def answer(question, system=None):
    passages = ["Returns are accepted for 30 days."]
    return {"text": "You have 30 days.", "context": passages, "sources": ["returns.md"]}
