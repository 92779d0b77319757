// Restores what JSON cannot carry in the sections of the dashboard's state.

/** Tables of float32 come as base64. */
function buffer(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes.buffer;
}

export function restored(sections) {
  for (const section of Object.values(sections)) {
    // Keys are users' names, and a viewer may be called "constructor".
    if (section && Object.getPrototypeOf(section) === Object.prototype) Object.setPrototypeOf(section, null);
  }
  for (const key of ["trace", "seconds"]) {
    if (typeof sections[key] === "string") sections[key] = buffer(sections[key]);
  }
  if (sections.heat) sections.heat.points = buffer(sections.heat.points);
  for (const gaze of Object.values(sections.gaze ?? {})) {
    gaze[0] ??= NaN; // lost gaze, which as null would count as the screen's corner
    gaze[1] ??= NaN;
  }
  return sections;
}
