// What the sample pages share: three ways to fetch a reply. Each calls `show` with the text so far.
const $ = (selector, root = document) => root.querySelector(selector);
const add = (parent, tag, className = "", textContent = "") =>
  parent.appendChild(Object.assign(document.createElement(tag), className && { className }, { textContent }));
const clock = () => new Date().toLocaleTimeString();
const onEnter = (field, send) =>
  field.addEventListener("keydown", (event) => event.key === "Enter" && !event.shiftKey && (event.preventDefault(), send()));
const take = (field) => [field.value, (field.value = "")][0];
const paragraphs = (el, text) => (el.replaceChildren(), text.split("\n\n").forEach((one) => add(el, "p", "", one)));

async function byFetch(prompt, show) {
  const response = await fetch("/stream", { method: "POST", body: prompt });
  if (!response.ok) throw new Error(`status ${response.status}`);
  let text = "";
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) show((text += piece));
}

const byEvents = (prompt, show) =>
  new Promise((done) => {
    const events = new EventSource(`/events?q=${encodeURIComponent(prompt)}`);
    let text = "";
    events.onmessage = ({ data }) => show((text += JSON.parse(data)));
    events.onerror = () => done(events.close());
  });

function socket() {
  const wire = new WebSocket(`ws://${location.host}/socket`);
  const opened = new Promise((go) => (wire.onopen = go));
  return (prompt, show) =>
    new Promise(async (done) => {
      let text = "";
      wire.onmessage = ({ data }) => (data ? show((text += data)) : done());
      wire.onclose = done;
      await opened;
      wire.send(prompt);
    });
}
