// The bar that runs trials, and the one that steers a replay.

import { byId, element, setText, update } from "./dom.js";
import { clockTime } from "./format.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16];
const SEEK_STEP_S = 5;
const SEEK_SETTLES_MS = 400;

let sliderHeldUntilMs = 0;

const forOne = () => byId("target").value === "one";
const addressed = (state) => state.cards.filter((card) => !forOne() || card.name === state.focus);
const isPaused = (state) => addressed(state).some((card) => card.running && card.paused);

export function wireControls(state, link, clock) {
  const command = (verb, text = "", viewer = forOne() ? state.focus : "", stamp = clock.now()) =>
    link.send("command", { verb, text, viewer, stamp });

  byId("start").onclick = ({ detail: clicks }) => {
    if (clicks > 1) return; // a double click would cut the new trial short
    command("start", byId(state.session.stimuli.length ? "stimulus" : "stimulus-name").value);
  };
  byId("pause").onclick = () => command(isPaused(state) ? "resume" : "pause");
  for (const verb of ["back", "stop", "abort"]) byId(verb).onclick = () => command(verb);

  // "change" also fires on leaving the field, so a name is in before a click on Start.
  let namingFor = "";
  byId("participant").onfocus = () => (namingFor = state.focus);
  byId("participant").onchange = ({ target }) => command("participant", target.value, namingFor);

  // A note belongs to the moment at which its typing began.
  let noteStamp = null;
  const note = byId("note");
  note.oninput = () => (noteStamp = note.value ? (noteStamp ?? clock.now()) : null);
  note.onkeydown = ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) addNote();
  };
  byId("add-note").onclick = addNote;
  function addNote() {
    if (note.value.trim()) command("note", note.value, undefined, noteStamp ?? clock.now());
    [note.value, noteStamp] = ["", null];
  }

  const seek = (seconds) => {
    sliderHeldUntilMs = performance.now() + SEEK_SETTLES_MS;
    link.send("play", { seek_s: seconds });
  };
  byId("play").onclick = () => link.send("play", { paused: !state.replay.paused });
  byId("speed").onchange = ({ target }) => link.send("play", { speed: Number(target.value) });
  byId("seek").oninput = () => (sliderHeldUntilMs = Infinity);
  byId("seek").onchange = ({ target }) => seek(target.valueAsNumber);
  byId("seek").onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    event.target.valueAsNumber += direction * SEEK_STEP_S;
    seek(event.target.valueAsNumber);
  };
}

export function drawControls(state, changed) {
  update(byId("controls"), { hidden: Boolean(state.replay), disabled: false });
  update(byId("replay"), { hidden: !state.replay, disabled: false });
  if (state.replay) drawReplay(state, changed);
  else drawTrials(state, changed);
}

function drawTrials(state, changed) {
  const { stimuli } = state.session;
  const list = byId("stimulus");
  if (String(Array.from(list.options, (option) => option.value)) !== String(stimuli)) {
    list.replaceChildren(...stimuli.map((value) => element("option", { value }, value)));
  }
  update(list, { hidden: !stimuli.length });
  update(byId("stimulus-name"), { hidden: stimuli.length > 0 });
  update(byId("only"), { textContent: `${state.focus || "one viewer"} only`, disabled: !state.focus });

  const name = byId("participant");
  if (changed("focus", "named", "cards") && document.activeElement !== name) {
    const card = state.cards.find((each) => each.name === state.focus);
    update(name, {
      value: state.named[state.focus] ?? state.named[""] ?? card?.participant ?? "",
      placeholder: state.focus ? `at ${state.focus}` : "ID",
    });
  }
  const running = forOne() ? addressed(state).some((card) => card.running) : state.running;
  for (const id of ["pause", "stop", "abort"]) update(byId(id), { disabled: !running });
  setText(byId("pause"), isPaused(state) ? "Resume" : "Pause");
  const showsVideo = state.exhibit?.kind === "video" && Object.keys(state.pages).length > 0;
  update(byId("back"), { hidden: !showsVideo, disabled: !running });
}

function drawReplay({ replay, now_s: nowS }, changed) {
  if (!changed("replay", "now_s")) return;
  const [from, to] = replay.span_s;
  const [slider, speed] = [byId("seek"), byId("speed")];
  setText(byId("play"), replay.paused ? "Play" : "Pause");
  if (speed.value !== String(replay.speed) && changed("replay")) {
    const speeds = [...new Set([...SPEEDS, replay.speed])].sort((a, b) => a - b);
    speed.replaceChildren(...speeds.map((value) => element("option", { value }, `${value}×`)));
    speed.value = replay.speed;
  }
  update(slider, { min: String(from), max: String(Math.ceil(to * 1000) / 1000) });
  if (performance.now() > sliderHeldUntilMs) slider.value = nowS;
  setText(byId("position"), `${clockTime(slider.valueAsNumber)} / ${clockTime(to)}`);
}
