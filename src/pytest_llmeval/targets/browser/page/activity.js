// What the page has going on that could still change its text. This runs before the page's own scripts.

const activity = { timers: new Map(), channels: new Set(), frames: 0, frameAt: 0, dropped: false, copied: null };
const after = (owner, name, note) => {
  owner[name] = new Proxy(owner[name], {
    apply(original, self, given) {
      const result = Reflect.apply(original, self, given);
      note(result, given, self);
      return result;
    },
  });
};

// The turn that a timer belongs to. One that an older timer sets, as a clock does, is as old as that.
let firing = null;
const currentTurn = () => (firing ? firing.turn : watch?.isSent && watch);

window.setTimeout = new Proxy(window.setTimeout, {
  apply(original, _, [work, delay, ...rest]) {
    if (typeof work !== "function") return original(work, delay, ...rest);
    const timer = { due: performance.now() + (Number(delay) || 0), turn: currentTurn() };
    const id = original(() => {
      activity.timers.delete(id);
      firing = timer;
      try {
        work.apply(window, rest);
      } finally {
        firing = null;
      }
    }, delay);
    activity.timers.set(id, timer);
    return id;
  },
});
after(window, "setInterval", (id) => activity.timers.set(id, { due: 0, repeats: true, turn: currentTurn() }));
after(window, "clearTimeout", (_, [id]) => activity.timers.delete(id));
after(window, "clearInterval", (_, [id]) => activity.timers.delete(id));
if (window.Scheduler) {
  after(Scheduler.prototype, "postTask", (task, [, options]) => {
    const forget = () => activity.timers.delete(task);
    activity.timers.set(task, { due: performance.now() + (Number(options?.delay) || 0), turn: currentTurn() });
    task.then(forget, forget);
  });
}
const requestFrame = window.requestAnimationFrame.bind(window);
after(window, "requestAnimationFrame", () => {
  activity.frames++;
  requestFrame(() => Object.assign(activity, { frames: activity.frames - 1, frameAt: performance.now() }));
});

const inUse = new WeakSet(); // sockets that have carried something since the prompt was typed
after(WebSocket.prototype, "send", (_, __, socket) => watch && inUse.add(socket));
for (const name of ["WebSocket", "Worker", "SharedWorker", "RTCPeerConnection"].filter((name) => window[name])) {
  window[name] = new Proxy(window[name], {
    construct(original, given, subclass) {
      const channel = Reflect.construct(original, given, subclass);
      activity.channels.add(channel);
      channel.addEventListener("message", () => watch && inUse.add(channel));
      channel.addEventListener("close", (event) => {
        activity.channels.delete(channel);
        activity.dropped ||= inUse.has(channel) && (!event.wasClean || event.code === 1011);
      });
      return channel;
    },
  });
}

// A widget in a frame may be handed its reply by the page around it.
addEventListener("message", ({ source }) => watch?.isSent && source !== window && activity.channels.add(window));

function hasNewTimer(turn, withinMs) {
  return [...activity.timers.values()].some((timer) => timer.turn === turn && timer.due < performance.now() + withinMs);
}

function isScheduled(withinMs) {
  const now = performance.now();
  return activity.frames > 0 || now - activity.frameAt < 100 || [...activity.timers.values()].some((timer) => timer.due < now + withinMs);
}

// A page can wait for an animation's end as it would for a timer. It is only told at the next frame, so an animation
// stays in `awaited` until then.
function hasAnimationToEnd(parts, awaited) {
  const animationsIn = (part) => (part.getAnimations ? part : parentOf(part))?.getAnimations({ subtree: true }) ?? [];
  const willEnd = (one) => one.playState === "running" && Number.isFinite(one.effect.getComputedTiming().endTime);
  for (const one of parts.flatMap(animationsIn).filter(willEnd)) {
    if (!awaited.has(one)) one.addEventListener("finish", () => awaited.delete(one));
    awaited.add(one);
  }
  return [...awaited].some((one) => one.playState === "running" || one.playState === "finished");
}

const isAboutToAct = () => [...activity.timers.values()].some(({ due, repeats }) => !repeats && due < performance.now() + 3000);

// Much can come and go between two snapshots, above all on a busy machine: a busy sign, or a text that a list writes
// over and then puts back.
const observer = new MutationObserver((records) => watch?.noteMutations(records));
const EVERY_CHANGE = { subtree: true, childList: true, attributes: true, characterDataOldValue: true };
observer.observe(document, EVERY_CHANGE);
const attachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const root = attachShadow.call(this, { ...options, mode: "open" });
  observer.observe(root, EVERY_CHANGE);
  return root;
};

// All of a browser's pages share one clipboard, so a copy is caught here and never reaches it.
function catchCopies() {
  const clipboard = {
    writeText: async (text) => void (activity.copied = String(text)),
    write: async ([item]) => void (activity.copied = await (await item.getType("text/plain")).text()),
  };
  if (navigator.clipboard) Object.assign(navigator.clipboard, clipboard);
  else Object.defineProperty(navigator, "clipboard", { value: clipboard });
  const execCommand = Document.prototype.execCommand;
  document.execCommand = (command, ...rest) => {
    if (command.toLowerCase() !== "copy") return execCommand.call(document, command, ...rest);
    const [field, clipboardData] = [focused(), new DataTransfer()];
    field.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, composed: true, cancelable: true }));
    const selected = field.value?.slice(field.selectionStart, field.selectionEnd) || String(getSelection());
    activity.copied = clipboardData.getData("text/plain") || selected;
    return true;
  };
}
