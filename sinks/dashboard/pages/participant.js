// A participant's screen. It shows what the experimenter starts, and reports what was really shown.

import { Clock } from "/shared/clock.js";
import { goFullScreen, screenProblem, screenScale } from "/shared/screen.js";
import { byId, element, update } from "./dom.js";
import { Link } from "./link.js";
import { showPicture, showVideo } from "./player.js";
import { showText } from "./reader.js";

const MOUSE_HZ = 60;
const SHOW = { video: showVideo, picture: showPicture, text: showText };

const viewer = new URLSearchParams(location.search).get("viewer") ?? "";
const clock = await Clock.measure();
let seat = null; // what the session told us
let joined = false;
let trial = null;
let finished = false;
let failure = "";
let pointer = [null, null];
let sampling = false;

const link = new Link(`/link/participant?viewer=${encodeURIComponent(viewer)}`, {
  onMessage: (message) => orders[message.type](message),
  onClose() {
    seat = null;
    endTrial();
    say("The session is not running", "This page will join it again as soon as it can.");
  },
});

const orders = {
  welcome(message) {
    seat = message;
    sampling = false;
    document.body.classList.toggle("mouse", seat.mouse);
    byId("seat").textContent = `${seat.session} · ${viewer || "all viewers"}`;
    refresh();
  },
  refuse({ text }) {
    link.close();
    seat = null;
    endTrial();
    say("This page is closed", text);
  },
  wait: ({ text }) => say("Waiting for the tracker", text),
  present: ({ exhibit }) => present(exhibit),
  clear() {
    finished = true;
    endTrial();
  },
  pause: () => hold(true),
  resume: () => hold(false),
  back: ({ seconds }) => trial?.shown?.back?.(seconds),
};

/** Why nothing may be shown now. The mouse is in the page's own pixels, so any window suits it. */
function obstacle() {
  if (!joined) return "It waits for a click on its button.";
  if (document.hidden) return "It is hidden behind another tab or window.";
  return seat.mouse ? "" : screenProblem(seat.screen);
}

function say(title, text, problem = "", ...buttons) {
  byId("cover").hidden = false;
  byId("title").textContent = title;
  byId("text").textContent = text;
  update(byId("problem"), { textContent: problem, hidden: !problem });
  byId("choices").replaceChildren(...buttons);
  buttons[0]?.focus();
}

const button = (label, onclick) => element("button.primary", { onclick }, label);

async function join() {
  if (!seat.mouse) await goFullScreen();
  const first = !joined;
  joined = true;
  refresh();
  if (first && seat?.mouse && seat.first) link.send("ask", { stimulus: seat.first });
}

function refresh() {
  if (!seat) return;
  const problem = obstacle();
  link.send("ready", { problem });
  trial?.shown?.setPaused(Boolean(problem) || trial.held);
  if (!joined && seat.mouse) {
    const scaled = screenProblem(seat.screen) && " This window is scaled to the session's screen.";
    const text = `Point at whatever you look at: the pointer stands in for your gaze.${scaled}`;
    say("Be a viewer", text, "", button("Join with the mouse", join));
  } else if (!joined) {
    const text = "This page shows the study's stimuli, and must fill the tracked display.";
    say("Participant's screen", text, "", button("Enter full screen", join));
  } else if (problem) {
    const again = button("Enter full screen", join);
    say("Nothing can be shown here", "Please call the experimenter.", problem, again);
  } else if (trial?.held && trial.exhibit.kind !== "video") {
    say("Paused", "The study will go on in a moment.");
  } else if (trial) {
    byId("cover").hidden = true;
  } else {
    const ask = (stimulus) => button(`Show ${stimulus}`, () => link.send("ask", { stimulus }));
    const result = finished ? "Your result is on the dashboard. " : "";
    const own = seat.choices.length
      ? `${result}Choose what to look at, or wait for the experimenter.`
      : "There is nothing to show here: no stimulus of this session has a `file` that can be read.";
    const text = seat.self_paced ? own : "Please wait for the experimenter.";
    say(finished ? "Thank you" : "Ready", text, failure, ...seat.choices.map(ask));
  }
}

function hold(held) {
  if (trial) trial.held = held;
  refresh();
}

function endTrial() {
  trial?.ended.abort();
  trial = null;
  byId("show").replaceChildren();
  refresh();
}

async function present(exhibit) {
  endTrial();
  failure = "";
  const own = (trial = { exhibit, ended: new AbortController(), held: false, shown: null });
  const send = (type, fields, pageMs = performance.now()) => {
    if (trial === own) link.send(type, { ...fields, stamp: clock.at(pageMs) });
  };
  const fail = (text) => {
    if (trial !== own) return;
    link.send("failure", { text });
    failure = text;
    endTrial();
  };
  refresh();
  own.shown = await SHOW[exhibit.kind](exhibit, {
    parent: byId("show"),
    screen: seat.screen,
    signal: own.ended.signal,
    send,
    fail,
    mark(verb, values = [], pageMs = undefined) {
      send("mark", { verb, values }, pageMs);
      sampling ||= verb === "start";
    },
    finish() {
      send("mark", { verb: "stop", values: [] });
      if (trial === own) orders.clear();
    },
  });
  refresh();
}

function followPointer({ clientX, clientY }) {
  if (seat) pointer = [clientX, clientY].map((length) => length * screenScale(seat.screen));
}

// Where the clock starts each viewer at their first sample, none is sent before the stimulus is up.
let sampledS = -Infinity;
setInterval(() => {
  const stamp = clock.now();
  if (!seat?.mouse || obstacle() || (seat.first && !sampling) || stamp <= sampledS) return;
  sampledS = stamp;
  link.send("pointer", { x: pointer[0], y: pointer[1], stamp });
}, 1000 / MOUSE_HZ);

addEventListener("pointermove", followPointer);
addEventListener("pointerdown", followPointer);
document.documentElement.addEventListener("pointerleave", () => (pointer = [null, null]));
addEventListener("resize", refresh);
document.addEventListener("visibilitychange", refresh);
document.addEventListener("fullscreenchange", refresh);
// A pinch on a touchpad magnifies the page without a reflow, which would move it unreported.
addEventListener("wheel", (event) => event.ctrlKey && event.preventDefault(), { passive: false });
addEventListener("contextmenu", (event) => trial && event.preventDefault());
