// The experimenter's page. It asks for an update only after drawing the one before, so it is never
// behind, and each part is redrawn only if a section of the state that it shows has changed.

import { Clock } from "/shared/clock.js";
import { drawScores } from "./charts.js";
import { drawControls, wireControls } from "./controls.js";
import { byId, element, setText, update } from "./dom.js";
import { STATES, clockTime } from "./format.js";
import { drawGraph } from "./graph.js";
import { Link } from "./link.js";
import { drawReading } from "./reading.js";
import { restored } from "./sections.js";
import { drawStage } from "./stage.js";
import { drawGrid, drawRoster, sortedNames } from "./viewers.js";

const VIEWS = ["watch", "grid", "graph"];
const HIDDEN_EVERY_MS = 500;
const STALLED_AFTER_MS = 3000;
const MESSAGE_MS = 8000;
const RECORDING = {
  on: ["● Recording", "good"],
  stopped: ["▲ Recording stopped", "bad"],
  off: ["○ Not recording", "warn"],
  ended: ["■ Ended", "dim"],
  replay: ["▶ Replay", "dim"],
};

const state = {};
const news = new Set(); // the sections that have changed since the last drawing
const remembered = new URLSearchParams(location.hash.slice(1));
let view = VIEWS.includes(remembered.get("view")) ? remembered.get("view") : VIEWS[0];
let wanted = remembered.get("viewer") ?? "";
let everything = true;
let heardMs = performance.now();
let messageTimer;

const clock = await Clock.measure();
const link = new Link("/link/dashboard", {
  onOpen: () => link.send("next", { focus: wanted }),
  onClose: showSilence,
  onMessage(sections) {
    if (sections.refusal) return showMessage(sections.refusal, MESSAGE_MS);
    heardMs = performance.now();
    if (sections.session || document.body.classList.contains("stale")) {
      document.body.classList.remove("stale");
      showMessage("");
      everything = true;
    }
    Object.assign(state, restored(sections));
    Object.keys(sections).forEach((key) => news.add(key));
    // A hidden tab gets no animation frames, but its title must still raise the alarm.
    const later = () => {
      clearTimeout(timer);
      cancelAnimationFrame(frame);
      try {
        draw();
      } finally {
        link.send("next", { focus: wanted }); // a part that cannot be drawn must not end the alarms
      }
    };
    const [timer, frame] = [setTimeout(later, HIDDEN_EVERY_MS), requestAnimationFrame(later)];
  },
});

function draw() {
  const all = everything || news.has("session");
  const changed = (...keys) => all || keys.some((key) => news.has(key));
  everything = false;
  if (!state.session) return;
  if (changed("alarms")) showAlarms(state.alarms);
  if (changed("now_s", "health", "recording", "ended")) drawHeader();
  if (changed("focus", "pages", "ended") || (changed("cards") && !byId("join").children.length)) drawLinks();
  drawControls(state, changed);
  for (const name of VIEWS) update(byId(name), { hidden: name !== view });
  for (const hint of document.querySelectorAll("[data-no-viewers]")) {
    update(hint, { hidden: state.cards.length > 0 });
  }
  if (view === "watch") {
    drawRoster(state, changed, choose);
    drawScores(state, changed);
    drawReading(state, changed);
    if (changed("log")) drawLog();
  }
  drawStage(state, changed, view === "watch");
  if (view === "grid") drawGrid(state, changed, (name) => choose(name, "watch"));
  if (view === "graph") drawGraph(state, changed);
  if (state.ended) showSilence();
  news.clear();
  dispatchEvent(new CustomEvent("drawn", { detail: state.gaze })); // for timing it from outside
}

function drawHeader() {
  const [words, tone] = RECORDING[state.ended ? "ended" : state.recording];
  const title = state.session.file;
  update(byId("recording"), { textContent: words, className: `pill ${tone}`, title });
  const states = Object.values(state.health);
  const worst = ["down", "starting", "up", "ended"].find((each) => states.includes(each));
  const count = states.filter((each) => each === worst).length;
  update(byId("node-count"), {
    hidden: !worst || state.ended,
    textContent: worst && `${STATES[worst].sign} ${count} node${count > 1 ? "s" : ""} ${worst}`,
    className: `pill ${STATES[worst]?.tone}`,
  });
  setText(byId("session"), state.session.name);
  setText(byId("time"), clockTime(state.now_s));
}

function drawLinks() {
  const { mice, link_base: base, token_query: token } = state.session;
  const anchor = (label, viewer) => {
    const href = new URL(`participant${token}`, base || location.origin);
    href.searchParams.set("viewer", viewer);
    return element("a", { href, target: "_blank", rel: "noopener" }, label);
  };
  const mouse = mice.includes(state.focus) ? state.focus : mice.find((name) => !(name in state.pages));
  const tracked = state.cards.some((card) => card.name === state.focus && card.seated);
  const links = [
    mouse && anchor("Join with the mouse ↗", mouse),
    tracked && anchor("Participant's page ↗", state.focus),
  ];
  byId("join").replaceChildren(...(state.replay || state.ended ? [] : links.filter(Boolean)));
}

function drawLog() {
  const LEVELS = { note: ["note", "✎ "], warning: ["warn", "◆ "], error: ["bad", "▲ "] };
  const lines = state.log.map(([time, level, who, text]) => {
    const [className, sign] = LEVELS[level] ?? ["", ""];
    const words = element("span", { className }, sign, who && element("b", who), text);
    return element("li", element("time", clockTime(time)), words);
  });
  byId("log").replaceChildren(...lines.reverse());
}

function showAlarms(alarms) {
  byId("alarms").replaceChildren(...alarms.map((text) => element("span", text)));
  document.body.classList.toggle("alarmed", alarms.length > 0);
  document.title = alarms.length ? `▲ ${alarms[0]}` : `${state.session.name} · gazewire`;
}

function showMessage(text, forMs) {
  update(byId("message"), { textContent: text, hidden: !text });
  clearTimeout(messageTimer);
  if (forMs) messageTimer = setTimeout(showMessage, forMs, "");
}

function showSilence() {
  byId("controls").disabled = byId("replay").disabled = true;
  if (state.ended) return showMessage("The session has ended. These are its last results.");
  if (document.body.classList.contains("stale")) return;
  document.body.classList.add("stale");
  showAlarms(["The session does not answer; what is shown is out of date"]);
}

function choose(viewer, chosenView = view) {
  [wanted, view, everything] = [viewer, chosenView, true];
  for (const tab of document.querySelectorAll("nav button")) {
    tab.setAttribute("aria-current", tab.dataset.view === view);
  }
  // Also takes the token out of the address bar; a cookie holds it from here on.
  history.replaceState(null, "", `/#${new URLSearchParams({ view, viewer })}`);
  draw();
}

function onKey(event) {
  if (event.ctrlKey || event.altKey || event.metaKey || !state.session) return;
  if (event.target.matches("input[type=text], select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const step = { j: 1, k: -1 }[event.key];
  if (VIEWS[event.key - 1]) {
    choose(wanted, VIEWS[event.key - 1]);
  } else if (step) {
    const names = sortedNames(state);
    const at = names.indexOf(names.includes(wanted) ? wanted : state.focus);
    choose(names.at((at + step) % names.length) ?? "");
  } else if (event.key === "n") {
    event.preventDefault();
    byId("note").focus();
  }
}

for (const tab of document.querySelectorAll("nav button")) {
  tab.onclick = () => choose(wanted, tab.dataset.view);
}
addEventListener("keydown", onKey);
const resizing = new ResizeObserver(() => {
  everything = true;
  if (state.ended) requestAnimationFrame(draw);
});
resizing.observe(document.querySelector("main"));
setInterval(() => {
  if (!document.hidden && performance.now() > heardMs + STALLED_AFTER_MS) showSilence();
}, 1000);
wireControls(state, link, clock);
choose(wanted);
