// Shows a text, and reports each word's box, every scroll and every reflow.

import { screenScale } from "/shared/screen.js";
import { element, position } from "./dom.js";
import { stillControls } from "./player.js";

const REFLOW_EVERY_MS = 100; // while a window is being dragged to a new size
const START_MARK_MS = 1000;
const INLINE = new Set("B STRONG I EM U S SUB SUP CODE SMALL MARK".split(" "));
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/u;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** Wraps the text in spans. A word such as <b>un</b>done has several. */
function findWords(article) {
  const words = [];
  let paragraph = 0;
  let open = null; // the word that further letters would continue

  function wrap(text, startsWord) {
    const span = element("span", text);
    if (startsWord || !open) words.push((open = { text: "", spans: [], paragraph }));
    open.text += text;
    open.spans.push(span);
    return span;
  }

  function pieces(run) {
    if (!run.trim()) {
      open = null;
      return [run.replaceAll("\u00a0", " ")]; // pasted text may have no other kind of space
    }
    if (!UNSPACED.test(run)) return [wrap(run, false)];
    return Array.from(segmenter.segment(run), (part) => wrap(part.segment, part.isWordLike));
  }

  function visit(node) {
    if (node.nodeType === Node.TEXT_NODE) {
      const wrapped = new DocumentFragment();
      for (const [run] of node.data.matchAll(/\s+|\S+/g)) wrapped.append(...pieces(run));
      node.replaceWith(wrapped);
      return;
    }
    const edge = () => {
      if (INLINE.has(node.nodeName)) return;
      open = null;
      if (node.nodeName !== "BR") paragraph++;
    };
    edge();
    [...node.childNodes].forEach(visit);
    edge();
  }

  visit(article);
  return words;
}

/** Leads the eyes to the first word. From anywhere else, all words above would count as skipped. */
async function showStartMark(parent, reader, firstWord) {
  parent.append(reader); // to be measured, and gone again before it is painted
  const { left, top, width, height } = firstWord.getBoundingClientRect();
  const cross = element("div.start-mark", "+");
  position(cross, [left, top, width, height]);
  const blank = element("div.reader", cross);
  reader.replaceWith(blank);
  await new Promise((resolve) => setTimeout(resolve, START_MARK_MS));
  await new Promise(requestAnimationFrame);
  blank.remove();
}

export async function showText(exhibit, { parent, screen, signal, send, mark, finish }) {
  const article = element("article", { innerHTML: exhibit.html }); // cleaned by the server
  const words = findWords(article);
  const done = element("button.primary", { onclick: finish }, "I have finished reading");
  const reader = element("div.reader", { tabIndex: 0 }, article, done);
  await showStartMark(parent, reader, words[0].spans[0]);
  if (signal.aborted) return null;
  parent.append(reader);
  reader.focus();

  // A text takes the whole screen. Its boxes are in its own pixels, by default the screen's.
  const scales = () => exhibit.size.map((own, axis) => (screenScale(screen) * own) / screen[axis]);
  const toOwn = (lengths, by = scales()) =>
    lengths.map((length, index) => Math.round(length * by[index % 2] * 100) / 100);
  const reportScroll = () => mark("scroll", toOwn([reader.scrollLeft, reader.scrollTop]));

  let reported = "";
  function reportLayout() {
    const [by, x, y] = [scales(), reader.scrollLeft, reader.scrollTop];
    const boxes = words.map(({ spans }) => {
      const rects = spans.map((span) => span.getBoundingClientRect());
      const [least, most] = [Math.min, Math.max].map(
        (pick) => (side) => pick(...rects.map((rect) => rect[side])),
      );
      const box = [least("left") + x, least("top") + y, most("right") + x, most("bottom") + y];
      return toOwn(box, by);
    });
    if (String(boxes) !== reported) {
      reported = String(boxes);
      const [texts, paragraphs] = ["text", "paragraph"].map((key) => words.map((w) => w[key]));
      send("layout", { words: texts, paragraphs, boxes });
    }
    reportScroll();
  }

  let resting = false;
  let due = false;
  function reflow() {
    due = resting;
    if (resting || signal.aborted) return;
    reportLayout();
    resting = true;
    setTimeout(() => {
      resting = false;
      if (due) reflow();
    }, REFLOW_EVERY_MS);
  }

  mark("place", [0, 0, ...screen]);
  reportLayout();
  mark("start");
  reader.addEventListener("scroll", reportScroll, { signal });
  addEventListener("resize", reflow, { signal }); // zooming is a resize too
  return stillControls(mark);
}
