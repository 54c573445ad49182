"""`javascript`: inline code with promptfoo's meaning. It runs in QuickJS, which has no files and no network."""

from __future__ import annotations

import asyncio
import json
import re
import time
from typing import Any

from ...core.errors import CallError, SetupError, missing_extra
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ...core.registry import TEXT, described, mapping
from ...core.text import shorten
from ...core.tools.reading import as_json_data

MAX_SECONDS = 2
MAX_MEGABYTES = 128

# Each of these takes JSON and returns JSON, so that no value is ever pasted into code.
_FUNCTION_BODY = r"""(json) => {
  const code = JSON.parse(json).trimEnd();
  const compiles = (body) => { try { new Function(body); return true; } catch { return false; } };
  let body = code;
  if (!code.includes("\n")) {
    // One line is an expression, which declarations may precede.
    const line = code.trim().replace(/;+\s*$/, "");
    body = `return ${line}`;
    if (/^(const|let|var)\s/.test(line)) {
      const ends = [...line.matchAll(/;/g)].map((found) => found.index + 1);
      const end = ends.findLast((index) => compiles(line.slice(0, index) + "\n") && compiles(line.slice(index)));
      body = end ? `${line.slice(0, end)} return ${line.slice(end)}` : line;
    }
  }
  new Function("output", "context", body);
  return JSON.stringify(body);
}"""
_RUN = r"""(json) => {
  const [body, output, context] = JSON.parse(json);
  const stringify = JSON.stringify, ignore = () => {};
  globalThis.console = {log: ignore, info: ignore, warn: ignore, error: ignore, debug: ignore};
  for (const name of ["test", "provider", "providerResponse", "logProbs", "trace", "metadata"]) {
    Object.defineProperty(context, name, {get() { throw new ReferenceError(`context.${name} is not available`); }});
  }
  globalThis.outcome = stringify({error: "its promise never settled", isOurs: true});
  (async () => new Function("output", "context", body)(output, context))()
    .then((result) => {
      const fields = result && typeof result === "object" && [result.pass, result.score, result.reason];
      globalThis.outcome = stringify({result: fields || result, shown: fields ? "an object" : String(result)});
    })
    .catch((error) => {
      const isOurs = error instanceof InternalError || error instanceof ReferenceError || error === null;
      globalThis.outcome = stringify({error: String(error), isOurs});
    });
}"""
_RESULTS = "It must return true, false, a number, or {pass, score, reason} with all three."


def _javascript(value: str | dict[str, Any], setup: CheckSetup) -> Check:
    """Build the `javascript` check."""
    code, least = (value, None) if isinstance(value, str) else (value["code"], value.get("min"))
    body = _function_body(code)
    shown = f"`{shorten(code, 120)}`"

    async def check(exchange: Exchange) -> Verdict:
        context = {"prompt": exchange.prompt, "vars": as_json_data(dict(exchange.vars))}
        outcome = await asyncio.to_thread(_run, body, exchange.reply.text, context)
        if "error" not in outcome:
            return _verdict(outcome, least, shown)
        problem = f"{shown} threw {shorten(outcome['error'], 200)}"
        # An exception such as that of JSON.parse(output) is the reply's fault. But it must not pass under `not`.
        if outcome["isOurs"] or setup.negated:
            raise CallError(problem)
        return Verdict(False, problem)

    return check


def _sandbox() -> Any:
    """Return a new interpreter with the limits set. It must be used only on the thread that made it."""
    try:
        import _quickjs  # the `quickjs` package around it starts a thread pool when it is imported
    except ImportError:
        raise SetupError(missing_extra("javascript", "runs in QuickJS, and so")) from None
    sandbox = _quickjs.Context()
    sandbox.set_time_limit(MAX_SECONDS)
    sandbox.set_memory_limit(MAX_MEGABYTES << 20)
    return sandbox


def _function_body(code: str) -> str:
    """Return the code as the body of a function, or raise SetupError if it is not valid."""
    if code.lstrip().startswith("file://"):
        raise SetupError("takes the code itself, and reads no file. Paste the code here.")
    sandbox = _sandbox()
    from _quickjs import JSException

    try:
        return str(json.loads(sandbox.eval(_FUNCTION_BODY)(json.dumps(code))))
    except JSException as error:
        advice = (
            " One line is an expression, so leave out `return`." if re.fullmatch(r".*\breturn\b.*\s*", code) else ""
        )
        raise SetupError(f"is not valid JavaScript ({str(error).splitlines()[0]}).{advice}") from None


def _run(body: str, output: str, context: dict[str, Any]) -> dict[str, Any]:
    """Call the function in a new interpreter, and return its result or its exception."""
    from _quickjs import JSException

    sandbox = _sandbox()
    try:
        sandbox.eval(_RUN)(json.dumps([body, output, context]))
        # The time limit starts again with each job, so a chain of promises needs a limit of its own.
        deadline = time.process_time() + MAX_SECONDS
        while sandbox.execute_pending_job():
            if time.process_time() > deadline:
                raise JSException("interrupted")
        return dict(json.loads(sandbox.get("outcome")))
    except (JSException, MemoryError):
        raise CallError(f"the script was stopped at its limit of {MAX_SECONDS} s or {MAX_MEGABYTES} MB.") from None


def _verdict(outcome: dict[str, Any], least: float | None, shown: str) -> Verdict:
    """Turn what the script returned into a verdict."""
    match outcome.get("result"):
        case bool(passed):
            return Verdict(passed, f"{shown} returned {outcome['shown']}")
        case int(score) | float(score):
            return Verdict(score > 0 if least is None else score >= least, f"{shown} returned {score:g}", score)
        case [bool(passed), int(score) | float(score), str(reason)] if not isinstance(score, bool):
            return Verdict(passed, reason, score)
    raise CallError(f"{shown} returned {shorten(outcome['shown'])}. {_RESULTS}")


_SCHEMA = described(
    mapping({"code": TEXT, "min": {"type": "number"}}, required=["code"], also=["string"]),
    "JavaScript that reads `output` and `context.vars`. A number passes if it is above 0, or at least `min`",
)
CHECKS = (CheckType("javascript", _javascript, _SCHEMA, runs_user_code=True, text_only=True),)
