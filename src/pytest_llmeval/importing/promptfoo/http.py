"""Convert promptfoo's HTTP provider to an `http` target that sends the same request for every case."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from ...core.secrets import map_strings
from .cases import UNSENT, Draft
from .nunjucks import NAME, render, render_nested
from .prompts import Sent
from .source import Fields, NotImported

_KEYS = ("url", "method", "headers", "body", "queryParams", "transformResponse", "responseParser")
_HARMLESS = ("maxRetries", "timeout", "responseTimeout")  # promptfoo does not read the last two either
_OUR_NAMES = {"system", "context", "history", "messages", "images", "conversation_id"}
_STRING_OR_TAG = re.compile(r'("(?:\{\{.*?\}\}|[^"\\]|\\.)*")|\{\{.*?\}\}')
_PATH = re.compile(r"""(?:\??\.[A-Za-z_]\w*|(?:\?\.)?\[(?:\d+|'[^'"\\]+'|"[^'"\\]+")\])+""")


def http_settings(name: str, config: Fields, drafts: Sequence[Draft]) -> dict[str, Any]:
    """Return the target's settings. Where a template has logic, its result is added to each case's `vars`."""
    for key in (key for key in config if key not in (*_KEYS, *_HARMLESS)):
        raise NotImported(f"the HTTP provider's `{key}` is not carried over.")
    request = _Request(name, drafts)
    query = [
        f"{quote(key)}={request.text(str(text), quoted=True)}" for key, text in config.get("queryParams", {}).items()
    ]
    url = request.text(config["url"])
    settings = {
        "type": "http",
        "url": url + ("&" if "?" in url else "?") * bool(query) + "&".join(query),
        "method": config.get("method", "GET").upper(),
    }
    headers = {key: request.text(str(text)) for key, text in config.get("headers", {}).items()}
    if headers:
        settings["headers"] = headers
    if "body" in config:
        kind = next((text for key, text in headers.items() if key.lower() == "content-type"), None)
        if "json" not in (kind or ("form" if isinstance(config["body"], str) else "json")):
            raise NotImported("only a JSON `body` is carried over.")
        settings["body"] = request.body(config["body"])
    if not re.search(r"\{\{(prompt|messages)\}\}", repr(settings)):
        raise NotImported("this HTTP provider never sends the prompt whole, and a target here must.")
    transform = config.get("transformResponse") or config.get("responseParser")
    return settings | _reply_settings(transform or "text")


class _Request:
    """Finds, for each template of a request, a placeholder of ours that gives the same value in every case."""

    def __init__(self, name: str, drafts: Sequence[Draft]) -> None:
        self._name, self._count = re.sub(r"\W", "_", name), 0
        self._asked = [(draft, sent) for draft in drafts for sent in draft.sent if sent is not UNSENT]

    def text(self, template: str, *, quoted: bool = False) -> str:
        """Convert a template in the address or a header."""
        ours = self._converted(template, [render(template, _values(*pair)) for pair in self._asked])
        return quote(ours, safe="{}$") if quoted else str(ours)

    def body(self, template: Any) -> Any:
        """Convert a JSON body, which may be written as text."""
        if isinstance(template, str):
            with contextlib.suppress(ValueError):
                template = json.loads(template)
        if not isinstance(template, str):
            bodies = [map_strings(render_nested(template, _values(*pair)), _parsed) for pair in self._asked]
            return self._converted(template, bodies)
        bodies = [json.loads(render(template, _values(*pair))) for pair in self._asked]
        quoted = _STRING_OR_TAG.sub(lambda found: found[1] or json.dumps(found[0]), template)
        return self._converted(json.loads(quoted), bodies)

    def _converted(self, template: Any, wanted: list[Any]) -> Any:
        """Convert one part of a request, given what promptfoo makes of it for each case and prompt."""
        if isinstance(template, dict):
            return {key: self._converted(item, [one[key] for one in wanted]) for key, item in template.items()}
        if isinstance(template, list):
            return [self._converted(item, [one[index] for one in wanted]) for index, item in enumerate(template)]
        if not isinstance(template, str) or not re.search(r"\{[{%]", template):
            return wanted[0] if wanted else template
        pairs = list(zip(self._asked, wanted, strict=True))
        if all(value == sent.prompt and not sent.history and not sent.system for (_, sent), value in pairs):
            return "{{prompt}}"
        if all(value == sent.as_openai() for (_, sent), value in pairs):
            return "{{messages}}"
        plain = NAME.sub(r"{{\1}}", template)
        is_plain = not _OUR_NAMES.intersection(NAME.findall(plain))
        if is_plain and all(draft.fills(plain, value, prompt=sent.prompt) for (draft, sent), value in pairs):
            return plain
        self._count += 1
        name = f"{self._name}_{self._count}"
        for (draft, _), value in pairs:
            if not isinstance(value, str | list | dict) or draft.vars.setdefault(name, value) != value:
                raise NotImported(f"the HTTP provider's `{template}` cannot be written with placeholders.")
        return f"{{{{{name}}}}}"


def _values(draft: Draft, sent: Sent) -> dict[str, Any]:
    """Return what promptfoo fills a request's templates from."""
    is_chat = sent.system or sent.history
    return draft.test.vars | {"prompt": json.dumps(sent.as_openai()) if is_chat else sent.prompt}


def _parsed(text: str) -> Any:
    """Return text that is a JSON object or list as data, as promptfoo puts it in a body."""
    with contextlib.suppress(ValueError):
        return json.loads(text) if text.lstrip()[:1] in ("{", "[") else text
    return text


def _reply_settings(transform: str) -> dict[str, str]:
    """Convert a `transformResponse` that is a plain path, such as `json.choices[0].text`, to JMESPath."""
    code = re.sub(r"^\(?json\b[\w, ]*\)?\s*=>\s*", "", transform.strip().removesuffix(";"))
    if code == "text":
        return {"format": "text"}
    if found := re.fullmatch(r"\(?\{\s*output:\s*(.+?),?\s*\}\)?", code):
        code = found[1]
    paths = [part.strip() for part in re.split(r"\|\||\?\?", code)]
    if not all(path.startswith("json") and _PATH.fullmatch(path[4:]) for path in paths):
        raise NotImported("this `transformResponse` is code, and not a path. Write the path to the reply as `reply`.")
    steps = (
        re.sub(r"""\[['"](.*?)['"]\]""", r'."\1"', path[4:].replace("?.[", "[").replace("?", "")) for path in paths
    )
    return {"reply": " || ".join(path.removeprefix(".") for path in steps)}
