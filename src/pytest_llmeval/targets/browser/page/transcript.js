// A chat that is one running text, in lines of "You: ..." and "Bot: ...". No element holds the reply alone.

const STAMPED = String.raw`\s*(?:[[(][^\])\n]{4,22}[\])]\s*)?`;
const USERS_LEAD = new RegExp(String.raw`^${STAMPED}(?:you|me|user|human|q|question|我|你|用[户戶]|[问問])\s*[:：]`, "i");
const BOTS_LEAD = new RegExp(String.raw`^${STAMPED}\p{L}[^:：\n]{0,20}[:：]\s*`, "u");

const plainTextOf = (box) => (box.matches("textarea") ? box.value : (box.innerText ?? "")).trim();

// Every element that could be such a text, with what it held before the prompt.
class Transcripts {
  constructor(field) {
    this.field = field;
    const boxes = new Set([...this.logFields(), ...pageTexts().flatMap((node) => lineage(parentOf(node), document.documentElement))]);
    this.before = new Map([...boxes].map((box) => [box, plainTextOf(box)]));
  }

  logFields() {
    return visible("textarea").filter((el) => el !== this.field);
  }

  // { box, text } if some element has gained the prompt's line. The text is empty until the bot's line follows.
  read(prompt, fresh) {
    const boxOf = ({ node }) => lineage(parentOf(node)).find((el) => !isInline(el));
    const boxes = new Set([...this.logFields(), ...fresh.map(boxOf)]);
    const found = [...boxes].map((box) => ({ box, text: afterPrompt(this.gained(box), prompt) })).filter(({ text }) => text !== null);
    return found.find(({ text }) => text) ?? found[0];
  }

  gained(box) {
    const [now, before] = [plainTextOf(box), this.before.get(box) ?? ""];
    if (now.startsWith(before)) return now.slice(before.length);
    return now.endsWith(before) ? now.slice(0, -before.length) : now;
  }
}

// The bot's words, or null if the text does not start with the user's.
function afterPrompt(text, prompt) {
  if (!USERS_LEAD.test(text)) return null;
  const lines = text.replace(USERS_LEAD, "").split("\n");
  const end = lines.findIndex((_, index) => essence(lines.slice(0, index + 1).join("")) === essence(prompt));
  if (end < 0) return null;
  const rest = lines.slice(end + 1).join("\n");
  const reply = BOTS_LEAD.test(rest) ? rest.replace(BOTS_LEAD, "").trim() : "";
  return isPlaceholder(reply) ? "" : reply;
}
