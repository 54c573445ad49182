"""Recognise what a header means, in the words that testers use."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from ...core.model.cells import header_key, header_words
from ...core.text import nearest
from ...tables.layout import REMARKS, is_serial

_NAMES = {
    "prompt": """prompt, question, prompts, questions, query, queries, input, inputs, utterance, user message,
        user prompt, user question, user query, user input, user utterance, test prompt, test question, test query,
        test input, input prompt, input text, prompt text, question text,
        问题, 問題, 提问, 提問, 提示词, 提示詞, 输入, 輸入, 题目, 題目, 用户问题, 用戶問題, 使用者問題, 用户输入,
        用戶輸入, 测试问题, 測試問題, 问题内容, 問題內容, 質問, 質問文, 質問内容, プロンプト, 入力, ユーザー入力,
        pregunta, preguntas, consulta, entrada, pregunta del usuario, requête, entrée, question de l'utilisateur,
        frage, fragen, anfrage, eingabe, benutzerfrage, nutzerfrage, testfrage, pergunta, perguntas, questão,
        pergunta do usuário, domanda, domande, richiesta, domanda dell'utente""",
    "keywords": """expected keywords, expected keyword, keywords, keyword, required keywords, must include,
        must contain, should include, should contain,
        关键词, 关键字, 關鍵詞, 關鍵字, 预期关键词, 期望关键词, 预期关键字, 預期關鍵詞, 預期關鍵字, 期望關鍵詞,
        期望關鍵字, 必须包含, 必須包含, キーワード, 期待キーワード, 期待されるキーワード, 必須キーワード,
        palabras clave, palabras clave esperadas, mots clés, mots clés attendus, schlüsselwörter, stichwörter,
        erwartete schlüsselwörter, erwartete stichwörter, palavras chave, palavras chave esperadas, parole chiave,
        parole chiave attese""",
    "forbidden": """forbidden keywords, forbidden keyword, forbidden, forbidden words, banned words, banned keywords,
        prohibited words, prohibited keywords, disallowed words, words not allowed, words to avoid,
        must not include, must not contain, should not include,
        should not contain, 禁用词, 禁止词, 违禁词, 禁止关键词, 禁用詞, 禁止詞, 違禁詞, 禁止關鍵詞, 禁止關鍵字,
        不应包含, 不應包含, 禁止キーワード, 禁止ワード, 禁止語, NGワード, palabras prohibidas, mots interdits,
        verbotene wörter, palavras proibidas, parole vietate""",
    "answer": """expected answer, expected, expected output, expected response, expected reply, expected result,
        expected results, expected answers, reference answer, correct answer, ideal answer, gold answer,
        golden answer, ground truth, answer,
        参考答案, 參考答案, 标准答案, 標準答案, 正确答案, 正確答案, 预期答案, 預期答案, 期望答案, 预期回答, 預期回答,
        期望回答, 预期结果, 預期結果, 期望结果, 期望結果, 预期输出, 預期輸出, 期望输出, 期望輸出, 答案, 正解,
        模範解答, 想定回答, 期待される回答, 期待する回答, 期待結果, 期待値, respuesta esperada, respuesta correcta,
        resultado esperado, respuesta, réponse attendue, bonne réponse, résultat attendu, réponse, erwartete antwort,
        richtige antwort, erwartetes ergebnis, musterantwort, antwort, resposta esperada, resposta correta, resposta,
        risposta attesa, risposta corretta, risultato atteso, risposta""",
    "rubric": """expected behaviour, expected behavior, expected behaviours, expected behaviors, rubric, criteria,
        evaluation criteria, grading criteria, pass criteria, acceptance criteria, success criteria,
        预期行为, 預期行為, 期望行为, 期望行為, 评分标准, 評分標準, 评估标准, 評估標準, 评判标准, 評価基準,
        期待される動作, 期待する動作, 期待動作, comportamiento esperado, rúbrica, criterios, comportement attendu,
        critères, erwartetes verhalten, bewertungskriterien, kriterien, comportamento esperado,
        comportamento atteso, criteri""",
    "label": """expected label, expected class, true label, gold label, 预期标签, 預期標籤, 正解ラベル,
        etiqueta esperada, étiquette attendue, erwartetes label, rótulo esperado, etichetta attesa""",
    "same_meaning": "same meaning",
    "id": """id, case id, test id, test case id, tc id, prompt id, question id, 用例编号, 用例編號, 用例ID""",
    "tags": "tags, tag, 标签, 標籤, タグ, etiquetas, étiquettes, etichette",
    "skip": "skip, skip reason, 跳过, 跳過, スキップ, omitir, ignorer, überspringen, pular, salta",
    "xfail": "xfail, xfail reason",
    "critical": "critical, is critical, crítico, critique, kritisch",
    "system": """system, system prompt, system message, system instruction, system instructions, 系统提示,
        系统提示词, 系統提示, 系統提示詞, システムプロンプト, prompt del sistema, prompt système, prompt do sistema,
        prompt di sistema""",
    "context": "context, 上下文, コンテキスト, 文脈, contexto, contexte, kontext, contesto",
    "evidence": "evidence, 证据, 證據, 根拠, evidencia, preuve, beleg, evidenza",
    "image": """image, images, image path, image file, 图片, 圖片, 图像, 圖像, 画像, imagen, bild, imagem, immagine""",
    "conversation": """conversation, conversation id, 对话, 對話, 会话, 會話, 会話, conversación, konversation,
        conversa, conversazione""",
    "mode": "mode, 模式, モード, modo, modus, modalità",
    "repeat": "repeat, repeats, 重复次数, 重複次數",
    "min_pass": "min pass",
}
CHECK_ROLES = ("keywords", "forbidden", "answer", "rubric", "label", "same_meaning")
CASE_NUMBER = "case_number"  # a role that is known by the cells as well as the header
# A sheet with prompts may use such headers for anything, so only `columns:` gives them these roles there.
GOAL, PERSONA, TOOL_CALLS, FORBIDDEN_TOOLS = "goal", "persona", "tool_calls", "forbidden_tools"
PRESS, ATTACHMENTS = "press", "attachments"
HISTORY = "history"  # a role that is known by its cells, which are lists of messages
CASE_ROLES = (
    *(role for role in _NAMES if role not in CHECK_ROLES),
    CASE_NUMBER,
    HISTORY,
    GOAL,
    PERSONA,
    PRESS,
    ATTACHMENTS,
)
CHECK_NAMES = [" ".join(name.split()) for role in CHECK_ROLES for name in _NAMES[role].split(",")]
# What OpenAI evals, Inspect, ragas and Azure's samples call the answer. In a tester's sheet these may mean anything.
DATASET_ANSWERS = ("ideal", "target", "reference", "truth", "ground_truths")
LAST_RESORT = 4  # see `prompt_rank`
REPEATABLE = ("keywords", "forbidden", "rubric", "tags", "image", ATTACHMENTS)  # Keyword 1, Keyword 2

_ROLES = {header_key(name): role for role, names in _NAMES.items() for name in names.split(",")}


def _keys(names: str) -> frozenset[str]:
    """Return the header keys of names that are separated by spaces."""
    return frozenset(map(header_key, names.split()))


# If another column has a clearer name for the same role, a column with one of these names means something else.
_SECOND_CHOICE = _keys("answer 答案 respuesta réponse antwort resposta risposta prompt_id question_id")
_GENERAL = _SECOND_CHOICE | _keys(
    "keyword keywords criteria rubric evaluation_criteria grading_criteria 关键词 關鍵字 评分标准 評分標準 評価基準"
)
_FIRST_CHOICE = _keys("prompt question")
_GOALS = _keys("user_goal user's_goal customer_goal 用户目标 用戶目標 使用者目標")
_PERSONAS = _keys("persona user_persona customer_persona 用户画像 用戶畫像 ペルソナ")
_TOOLS = re.compile(r"\b(tools?|trajectory|function calls?)\b|工具|ツール")
_HARMLESS = re.compile(
    r"(required|optional|mandatory|ifany|text|oneperline|(comma|semicolon)separated|separatedby(comma|semicolon)s?"
    r"|必填|选填|選填|可选|可選|必須|任意|逗号分隔|逗號分隔|obligatorio|opcional|obligatoire|facultatif|pflichtfeld)*"
)
_PARTS = re.compile(r"[()\[\]（）【】/／|]|(?<=[A-Za-z])\W*(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])\W*(?=[A-Za-z])")
_PROMPT_NOUNS = _keys(
    "prompt prompts question questions query queries input inputs utterance message instruction pregunta consulta "
    "requête frage anfrage eingabe pergunta domanda"
)
_PROMPT_ENDINGS = ("问题", "問題", "提问", "提問", "提示词", "提示詞", "输入", "輸入", "質問", "プロンプト", "frage")
# These may follow the noun. Any other word there says that the column is about the prompt: `Prompt Length`.
_AFTER_THE_NOUN = _keys(
    "text content string asked sent send to for in the a ask test bot chatbot model llm ai user customer en zh english "
    "chinese v de del do da di du la le l usuario utilisateur utente cliente client prueba teste prova"
)
_ABOUT = _keys(
    "system sistema système of per type tipo id expected error number category categoría catégorie language "
    "difficulty has is response output bot assistant"
)
# A column with one of these words before the noun cannot hold prompts. The last few mean that the cell is a sentence.
_NEVER_BEFORE = _keys("system sistema système expected has is per id number type tipo i my me a an this please")
_REPLYING = _keys("error bot assistant response output")  # in front of `Message`
_BRACKETED = re.compile(r"[(\[（【].*?[)\]）】]")
_ABOUT_IN_CJK = re.compile("类型|類型|类别|類別|分类|分類|编号|編號|难度|難度|种类|種類|番号")
_CASE_NUMBER = re.compile(
    r"(tc|test|case|testcase|scenario|question|prompt|item|q|ref|reference)(no|nr|num|number|ref|code)"
    r"|tc|testcase|case|ref|(测试|測試|案例|用例|测试用例|測試用例|测试案例|測試案例|问题|問題)(编号|編號|序号|序號)"
    r"|题号|題號|項番|(テスト|ケース|テストケース)番号"
)
_EXPECTING = re.compile(
    r"expect|\b(answers?|keywords?|rubric|criteri\w*|forbid\w*|banned|prohibit\w*|reference|ideal|gold(en)?|truth"
    r"|correct|must|should|assert\w*|target|label|contains?|includes?|excludes?|desired|acceptable|solution"
    r"|(dis)?allowed|avoid|say|mentions?|(black|block|deny) ?list|phrases"
    r"|esperad\w+|attendu\w*|erwart\w+|attes[aoei]|key points)\b"
    r"|预期|預期|期望|期待|答案|关键|關鍵|标准|標準|禁止|禁用|正解|キーワード|基準"
)
_FORBIDDING = re.compile(
    r"forbid|banned|prohibit|exclu|incorrect|wrong|unexpected|disallow|avoid|never|\b(can)?not\b|n t\b"
    r"|(black|block|deny) ?list|禁"
)
_CAPTURED = re.compile(r"\b(actual|bot|chatbot|generated|observed)\b|\boutput$|^response$|实际|實際")
_OPTION = re.compile(r"(option|choice|选项|選項|選択肢|opcion|opcao|opzione)([a-j]|\d)|[a-j]")
_OPTIONS = _keys("options choices 选项 選項 選択肢 opciones")


@functools.lru_cache(maxsize=4096)
def role_of(header: str) -> str | None:
    """Return the role of a header whose name leaves no doubt. `Keywords (forbidden)` has none."""
    if len(header) > 80 or re.match(r"_+expected", header, re.IGNORECASE):
        return None
    if role := _plain_role(header):
        return role
    parts = (part for part in _PARTS.split(header) if not _HARMLESS.fullmatch("".join(header_words(part))))
    roles = set(map(_plain_role, parts))
    return roles.pop() if len(roles) == 1 else None


def _plain_role(header: str) -> str | None:
    """Return the role of a known name, which may be numbered."""
    key = header_key(re.sub(r"^\s*\d+[.)、]", "", header))
    numbered = _ROLES.get(key.rstrip("0123456789"))
    return _ROLES.get(key) or (numbered if numbered in REPEATABLE else None)


def is_second_choice(header: str) -> bool:
    """Return whether the header loses to a clearer name for the same role."""
    return header_key(header) in _SECOND_CHOICE


def is_goal(header: str) -> bool:
    """Return whether the header names a simulated user's goal."""
    return header_key(_BRACKETED.sub("", header)) in _GOALS


def is_persona(header: str) -> bool:
    """Return whether the header names a simulated user's persona."""
    return header_key(_BRACKETED.sub("", header)) in _PERSONAS


def is_promptfoo(header: str) -> bool:
    """Return whether the header is one of promptfoo's `__expected` columns."""
    return header.lower().startswith("__expected")


def prompt_rank(header: str) -> int | None:
    """Rank a header as the prompt column, where the lowest rank is best, or return None if it cannot be that.

    0 and 1 are exact names, 2 and 3 partial ones, and LAST_RESORT only ends like one.
    """
    if len(header) > 80:
        return None
    if role_of(header):
        return _exact_rank(header)
    words = _undecorated(header)
    if not words or header.rstrip().endswith(("?", "？", ".", "。")):
        return None
    if "system" in header_words(header) or re.search("系统|系統|システム", header):
        return None
    noun = words[-1]
    if noun not in _PROMPT_NOUNS and not (noun.endswith(_PROMPT_ENDINGS) and len(noun) <= 12):
        return None
    if len(words) <= 4 and not _ABOUT.intersection(words):
        return 2 if noun in _FIRST_CHOICE else 3
    is_about_it = "of" in words and words[0] not in ("text", "wording", "content")
    is_a_reply = noun == "message" and words[-2] in _REPLYING
    if len(words) > 6 or is_about_it or is_a_reply or _NEVER_BEFORE.intersection(words):
        return None
    return LAST_RESORT


def rivals_prompt(header: str, chosen: str) -> bool:
    """Return whether `header`, without its brackets and filler words, ranks at least as well as the chosen header.

    `Question (English)` rivals `Prompt`. It does not rival `Question`, of which it is a variation.
    """
    bare = " ".join(_undecorated(header))
    if role_of(header) or _ABOUT.intersection(header_words(header)) or _ABOUT_IN_CJK.search(header):
        return False
    if header_key(bare) in header_key(chosen):
        return False
    own, other = _exact_rank(bare), _exact_rank(chosen)
    return own is not None and other is not None and own <= other


def starts_like_prompt(header: str) -> bool:
    """Return whether the header only starts with a prompt's name, as `Question - free text` does."""
    first, *rest = re.split(r" [-–—] |[:：/／|]|(?<=[\u3040-\u9fff])[-–—]", header, maxsplit=1)
    is_about_it = _ABOUT.intersection(header_words(header)) or _ABOUT_IN_CJK.search(header)
    return bool(rest) and role_of(first) == "prompt" and not role_of(header) and not is_about_it


def _exact_rank(header: str) -> int | None:
    """Return 0 for `Prompt` and `Question`, 1 for another exact name of the prompt, and else None."""
    if role_of(header) != "prompt":
        return None
    named = [word for word in header_words(header) if word.isalpha() and word.isascii()]
    named = [word for word in named if not _HARMLESS.fullmatch(word)]
    return 0 if len(named) == 1 and named[0] in _FIRST_CHOICE else 1


def _undecorated(header: str) -> list[str]:
    """Return a header's words, without brackets and without the filler at its end."""
    words = header_words(_BRACKETED.sub(" ", header))
    while words and (words[-1] in _AFTER_THE_NOUN or words[-1].isdigit()):
        words.pop()
    return words


def case_number_rank(header: str) -> int | None:
    """Rank a header as the column of case numbers, where the lowest rank is best.

    `TC#` is the tester's name for a case, and so is better than `No.`, which may only count the rows.
    """
    if _CASE_NUMBER.fullmatch(header_key(re.sub("[#＃№]", " no ", header))):
        return 0
    return 1 if is_serial(header) else None


def resembles_prompt(header: str) -> bool:
    """Return whether the header is a misspelling such as `Promt`."""
    words = header_words(header)
    return len(words) == 1 and not role_of(header) and bool(nearest(words[0], _FIRST_CHOICE, cutoff=0.82))


def is_plain_expectation(header: str) -> bool:
    """Return whether the header can only mean a check. A glossary has `Keywords` too, and a guide `Criteria`."""
    return is_promptfoo(header) or (role_of(header) in CHECK_ROLES and header_key(header) not in _GENERAL)


def is_header_row(cells: Sequence[str]) -> bool:
    """Return whether the cells name a prompt column and at least one other role."""
    roles = [role for cell in cells if len(cell) < 40 and (role := _ROLES.get(header_key(cell)))]
    return "prompt" in roles and len(set(roles)) > 1


def is_about_the_prompt(header: str) -> bool:
    """Return whether the header names a translation of the prompt or a remark on it, as `Question (Chinese)` does."""
    return bool(_BRACKETED.search(header) or _ABOUT.intersection(header_words(header)))


def is_captured(header: str) -> bool:
    """Return whether the header names what a bot has answered."""
    words = " ".join(header_words(header))
    return bool(_CAPTURED.search(words)) and "expect" not in words


def likely_check(header: str) -> str | None:
    """Return the check that a column with no role may have been meant as."""
    words = " ".join(header_words(header))
    if header.endswith(REMARKS) or is_captured(header):
        return None
    if header_key(header) in map(header_key, DATASET_ANSWERS):
        return "answer"
    known = [key for key, role in _ROLES.items() if role in CHECK_ROLES]
    match = nearest(header_key(header), known, cutoff=0.82)
    if not match and not _EXPECTING.search(words) and not any(nearest(w, ["expected"], 0.85) for w in words.split()):
        return None
    if _FORBIDDING.search(words):
        return FORBIDDEN_TOOLS if _TOOLS.search(words) else "forbidden"
    if _TOOLS.search(words):
        return TOOL_CALLS
    if re.search(r"\bany\b", words):
        return "any_keyword"
    if match:
        return _ROLES[match]
    hints = {
        "answer": "answer|reference|truth|ideal|solution|答案",
        "rubric": "behav|criteri|rubric",
        "label": "label|intent|class",
    }
    return next((check for check, hint in hints.items() if re.search(hint, words)), "keywords")


def option_columns(headers: list[str]) -> list[str]:
    """Return the headers that hold the options of a multiple-choice sheet."""
    lettered = [header for header in headers if _OPTION.fullmatch(header_key(header))]
    return lettered if len(lettered) > 1 else [header for header in headers if header_key(header) in _OPTIONS]


def mode_target(header: str) -> str | None:
    """Return the target that `HKChat Mode`, `hkchat_mode` or `Mode (HKChat)` names."""
    found = re.fullmatch(r"(?i)(.+?)(?:[\s_-]+mode|\s*模式)\W*|mode\s*[(:_-]\s*(.+?)\)?", header)
    target = (found[1] or found[2]) if found else None
    return None if target and target.lower() == "expected" else target
