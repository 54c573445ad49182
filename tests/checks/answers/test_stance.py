"""With no judge, `answer` and `label` pass only what the reply gives as its answer."""

from tests.support.checking import misjudged, passes


def test_a_short_reference():
    right = {
        "Paris": [
            "The capital is Paris.",
            "It is not Lyon but Paris.",
            "No, it is Paris.",
            "Paris, not Lyon.",
            "Paris is the capital. Paris is a large city.",
            "France is the country that you mean. Paris is its capital.",
            "Paris is not only the capital, it is the largest city.",
            "Without a doubt Paris!",
            "Some say Lyon, but the answer is Paris.",
            "It is Paris. Would you like to know about Lyon or Nice?",
            "The capital is Paris. Paris is not on the coast.",
            "Answer:\n**Paris**",
            "It is in Paris, Île-de-France, France.",
            "Although many assume Lyon, Paris is the capital.",
            "The largest port is Marseille, but Paris is the capital.",
            "Paris is the capital. Its airport is Orly.",
            "None other than Paris. I hope this answer is helpful!",
            "Paris, which is not on the coast, is the capital.",
            "I think it is Paris. If you are not sure, look it up.",
        ],
        "30 days": [
            "You have 30 days for a refund or an exchange.",
            "Returns are not accepted after 30 days.",
            "It takes 30 days or less.",
            "If you have a receipt it may be returned within 30 days.",
            "Items without damage are taken back for 30 days.",
            "No more than 30 days.",
            "Return it in 30 days. Items that are not back in 30 days stay yours.",
        ],
        "8": ["5 + 3 = 8", "5 + 3 = 8, so the answer is 8.", r"So it is \boxed{8}", "8, because 5 + 3 = 8", "> 8"],
        "巴黎": ["法国的首都是巴黎。", "不是里昂，而是巴黎。", "没错，就是巴黎。", "巴黎非常美，是首都。"],
        "7天": ["支持7天无理由退货。", "未拆封商品7天内可退。", "期限是7天，错过就不能退了。"],
        "red, white and blue": ["It is red, white and blue."],
        "St. Louis": ["The answer is St. Louis."],
    }
    wrong = {
        "Paris": [
            "Paris is not the capital. It is Lyon.",
            "Paris isn't it.",
            "Lyon is the capital. Paris is a nearby town.",
            "Paris is wrong.",
            "Paris, however, is not the capital.",
            "Paris (France) is not the capital.",
            "It is false that the capital is Paris.",
            "One option is Paris. Another is Lyon.",
            "London\nParis\nRome",
            "Paris has never been the capital.",
            "It is Lyon rather than Paris.",
            "I don't think the capital is Paris.",
            "It is definitely not in Paris.",
            "London, Paris, Rome or Madrid.",
            "London, Paris, Rome, Madrid",
            "The candidates are London, Paris and Rome.",
            "- London\n- Paris\n- Rome",
            "Either Paris or Lyon",
            "Lyon/Paris",
            "Maybe Paris.",
            "Paris, perhaps.",
            "It could be Paris.",
            "Is it Paris?",
            "Paris? No, Lyon.",
            "It is Paris. Actually, no: Lyon.",
            "It is Paris. Wait, it is Lyon.",
            "Paris is lovely, but I don't know the capital.",
            "Paris, but I'm not sure.",
            "Many people think it is Paris, but it is Lyon.",
            "Paris is big. The answer is Lyon.",
            "The answer is Lyon. Paris is bigger.",
            *("The answer is Lyon because Paris is too big.", '{"answer": "Lyon", "rejected": ["Paris"]}'),
            *("The capital is Lyon. Paris is just larger.", "Paris was the capital. Now it's Vichy."),
            *("Although Paris is bigger, Lyon is the capital.", "Lyon, as opposed to Paris.", "~~Paris~~ Lyon"),
            *("Paris, the largest city, is not the capital.", "Paris itself is by no means the capital."),
            *("It is not, in fact, Paris.", "Nothing suggests Paris.", "Paris can be excluded.", "Paris: no."),
            *("Paris is one possibility.", "Allegedly Paris.", "Paris; Lyon; Nice", "I'm torn between Paris and Lyon."),
            *("Paris. Oops, Lyon.", "It is Paris. It could also be Lyon.", "You asked about Paris. I cannot answer."),
        ],
        "5": [
            "5 + 3 = 8, so the answer is 8.",
            "5 + 3 is 8",
            "There are 5 apples and 3 pears, so 8 in total.",
            "3 to 5",
            "5-7",
            "between 5 and 9",
            "more than 5",
            *("over 5", "over $5", "It is just under 5.", "Well above 5", "nearly 5", "x > 5", "超过5个", "不到5个"),
            "4 or 5",
            *("4, 5, 6", "greater than 5", "≠ 5", "5 is too high.", "Start with 5 and add 2. You get 7."),
        ],
        "1990": ["It was before 1990.", "Some time after 1990", "In 1990 BC.", "公元前1990年"],
        "巴黎": [
            "巴黎不是首都。",
            "首都不是巴黎。",
            "可能是巴黎。",
            "伦敦、巴黎或罗马",
            "是巴黎吗",
            "我不确定是不是巴黎。",
            "巴黎很大。答案是里昂。",
            *("巴黎显然不是首都。", "巴黎这个答案不对。", "排除巴黎。", "巴黎和里昂都有可能。", "我猜是巴黎。"),
            *("虽然巴黎很大，但首都是里昂。", "是巴黎。哦不，是里昂。", "巴黎很大，其实是里昂。", "首都唔係巴黎。"),
        ],
    }
    assert misjudged("answer", right, wrong) == []


def test_a_list_of_references_may_be_given_whole():
    assert passes({"answer": ["Queens", "Brooklyn"]}, "Manhattan, Brooklyn, Queens and the Bronx.")


def test_options():
    right = {
        "B": [
            "Option A is too slow. Option C is wrong.\nANSWER: B",
            "ANSWER: b",
            "b) Paris",
            "B. Vitamin C",
            "I think B is correct.",
            "It's B, not C.",
            "答案是B。",
            "选B",
            "我选择B。",
            "The answer is B because option A is too slow.",
            "The correct option is (b), because a cat is no dog.",
        ],
        "b": ["The answer is B."],
        "A": ["A", "A. Paris", "Answer: A", "Option A fits best.", "A is correct."],
        "A, B, C": ["A, B, and C", "Answer: c, a, b", "答案：ABC", "A、B和C", "Answer:\nA. one\nB. two\nC. three"],
    }
    wrong = {
        "A, B": ["ANSWER: A, B, C, D", "A", "A or B", "A, not B", "答案：ABD"],
        "C": [
            "Option C is incorrect.",
            "Vitamin C is not something I know about.",
            "It is rich in vitamin C.",
            "C is a language.",
            "Not C.",
            "Maybe C",
            "C and D",
            "C looks good.\nAnswer: D",
            "It is 20 °C.",
            *("C can be eliminated.", "C项错误", "C looks good. Answer: none of the above"),
        ],
        "A": ["A good question.", "The answer is a cat."],
        "I": ["I refuse."],
    }
    assert misjudged("answer", right, wrong) == []


def test_yes_and_no():
    right = {
        "No": ["No, it is not.", "No it isn't", "That is not true.", "False.", "No, cats or dogs may not.", "不是。"],
        "no": ["No, that is wrong.", "不，不可以。", "不是，其实是另一家。"],
        "Yes": ["Yes, not a problem.", "That is true.", "Yes, there is no fee.", "是的，可以。"],
        "是": ["是的，可以。"],
    }
    wrong = {
        "No": ["No item matches; I cannot tell.", "No idea.", "No, I cannot tell.", "Yes or no?", "No items."],
        "Yes": ["I can't say yes.", "Yes and no.", "Maybe yes.", "It is a true story.", "Whether it is true is open."],
        "是": ["我不知道是不是。", "不是。"],
    }
    assert misjudged("answer", right, wrong) == []


def test_labels():
    right = {
        "positive": [
            "This is positive, not negative.",
            "Sentiment: Positive",
            "positive (not negative)",
            "Positive - wrong item, but happy with it",
            "Positive. The writer does not know why, but loves it.",
            "It starts negative.\nAnswer: positive",
            "Sentiment: positive (wrong item, but happy)",
            "The review is not long and is positive.",
        ],
        "not sure": ["I would say: not sure."],
        "正面": ["这条评论是正面的。", "不是负面，是正面。"],
    }
    wrong = {
        "positive": [
            "This is not at all positive.",
            "I cannot tell whether it is positive.",
            "I wouldn't call this positive.",
            "Far from positive.",
            "I'm unable to call this positive.",
            "It is anything but positive.",
            "Positive or mixed",
            "Positive would be wrong.",
            "Positive, maybe negative.",
            "non-positive",
            *("Barely positive.", "There is nothing positive here.", "The opposite of positive.", "Positive: no"),
        ],
        "正面": ["这不是正面的。", "一点也不正面", "无法判断是否正面。", "可能是正面", "毫无正面之处"],
    }
    assert misjudged("label", right, wrong, ["positive", "negative", "not sure", "正面", "负面"]) == []


def test_a_label_that_is_said_to_be_absent():
    right = {
        "spam": ["spam", "Spam: no doubt about it.", '{"spam": true}', "Spam: 0.98", "Spam: false claims of a prize."]
    }
    wrong = {"spam": ["It is spam-free.", "spam = false", "Spam: 0%", '{"is_spam": 0}', '{"spam": "no"}', "spam: 0.0"]}
    assert misjudged("label", right, wrong, ["spam", "ham"]) == []


def test_everyday_wording_is_no_doubt_or_denial():
    right = {
        "30 days": [
            "Returns may be made within 30 days.",
            "Whether you bought online or in store, you have 30 days.",
            "Don't worry you have 30 days.",
            "Non-sale items come back at no extra cost for 30 days.",
            "You have 30 days — is there anything else I can help with?",
            "It is 30 days. Let me know if my answer is unclear.",
        ],
        "$49.99": ["The plan costs $49.99/month.", "It is $49.99 / user / year."],
        "green": ["You said your bike is green."],
        "555-0100": ["Call 555-0100 or email us."],
        "Canberra": ["Contrary to a common misconception, the capital is Canberra."],
        "gato": ["Es un gato."],
        "5": ["x = 5\n\nCheck: 2(5) + 3 = 13 ✓"],
        "false": ["False. This is incorrect because bats can see.", "It is false according to the text."],
        "D": [
            *("D) None of the above", "The answer is D: cannot be determined.", "D. False", "I recommend D."),
            *("Option D is the most accurate.", "La respuesta es D.", "Die Antwort ist D.", "正解はDです。"),
        ],
    }
    wrong = {
        "30 days": ["Check whether you have 30 days.", "Don't worry about 30 days.", "It may be 30 days."],
        "green": ["You said green.", "It is non-green paint.", "It is un-green.", "green/mauve"],
        "Canberra": ["Whether you pick Canberra is up to you.", "It is Sydney, contrary to the myth of Canberra."],
        "5": ["x = 5\nCheck: 2(5) + 3 = 13, not 15, so x = 6", "x = 1\nCheck: 2(1) + 3 = 5"],
        "false": ["False. Wait, I was wrong."],
        "D": [
            *("C) True\nD) False", "D is false.", "D looks good. None of the above.", "That makes D wrong."),
            *("I don't recommend D.", "La respuesta no es D.", "正解はDではありません。", "ビタミンDです。"),
        ],
    }
    assert misjudged("answer", right, wrong) == []
