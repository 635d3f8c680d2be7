// All the text that a document draws while it is pictured. The host looks for secrets in it, so none is sent here.
//
// A picture is one of the frames that the browser draws, so each frame is read just before it is painted. Watching for
// mutations would miss a field's value, a style sheet and an animation.

import { forEachChild } from "./dom.js";
import { cornersOf, entrustedBoxes } from "./secrecy.js";

/** @type {Map<number, Vigil>} */
const vigils = new Map();

/** @param {Node} node */
function drawnText(node) {
  if (node instanceof Text) return node.data;
  if (node instanceof HTMLImageElement) return node.naturalWidth > 0 ? "" : node.alt;
  if (node instanceof HTMLSelectElement) return [...node.options].map((option) => option.label).join("\n");
  if (node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement) {
    return node.value ? (node.type === "password" ? "" : node.value) : node.placeholder;
  }
  if (!(node instanceof Element)) return "";
  return ["::before", "::after"]
    .map((part) => getComputedStyle(node, part).content.replace(/^(none|normal)$/, ""))
    .join("");
}

/** Reading these changes nothing that the page could notice. */
function readDrawn() {
  /** @type {{node: Node, text: string, box: DOMRect}[]} */
  const pieces = [];
  /** @type {Map<Element, string>} */
  const frames = new Map();
  /** @type {Node[]} */
  const pending = document.documentElement ? [document.documentElement] : [];
  const range = new Range();
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (node instanceof Element && getComputedStyle(node).display === "none") continue;
    const text = drawnText(node).toWellFormed();
    if (text) pieces.push({ node, text, box: drawnBox(node, range) });
    if (!(node instanceof Element)) continue;
    if (/^(iframe|frame|object|embed)$/.test(node.localName)) frames.set(node, placeName(node.getBoundingClientRect()));
    /** @type {Node[]} */
    const children = [];
    forEachChild(node, (child) => children.push(child));
    for (const child of children.reverse()) pending.push(child);
  }
  return { pieces, frames, fields: entrustedBoxes() };
}

/**
 * @param {Node} node
 * @param {Range} range to measure with
 */
function drawnBox(node, range) {
  if (node instanceof Element) return node.getBoundingClientRect();
  range.selectNodeContents(node);
  return range.getBoundingClientRect();
}

/**
 * Empty for a box that cannot show anything.
 * @param {DOMRect} box
 */
function placeName({ x, y, width, height }) {
  return width > 0 && height > 0 ? `${x} ${y} ${width} ${height}` : "";
}

class Vigil {
  first = readDrawn();
  /** @type {Map<string, number>} a text in a place has one number, whichever node holds it */
  numbers = new Map();
  /** @type {[text: string, isDrawn: boolean][]} by number */
  pieces = [];
  /** @type {Map<string, number[]>} each different state's pieces, the first state first */
  states = new Map();
  hasUnreadPlace = false;
  hasMovedFrame = false;
  stop = new AbortController();

  constructor() {
    this.note(this.first);
    this.watchNextFrame();
    // Printing has a layout of its own, and no frames.
    this.printing = matchMedia("print");
    this.printing.addEventListener("change", () => this.note(readDrawn()), { signal: this.stop.signal });
  }

  watchNextFrame() {
    requestAnimationFrame(() => {
      if (this.stop.signal.aborted) return;
      this.watchNextFrame();
      // The newest resize observer is called after the page's frame callbacks and its own observers.
      const observer = new ResizeObserver(() => {
        observer.disconnect();
        this.note(readDrawn());
      });
      if (document.documentElement) observer.observe(document.documentElement);
    });
  }

  /** @param {ReturnType<typeof readDrawn>} drawn */
  note({ pieces, frames, fields }) {
    const state = pieces.map(({ text, box }) => {
      const place = placeName(box);
      const name = `${place}:${text}`;
      const number = this.numbers.get(name) ?? this.pieces.push([text, place !== ""]) - 1;
      this.numbers.set(name, number);
      return number;
    });
    this.states.set(state.join(), state);
    for (const [frame, place] of frames) {
      this.hasUnreadPlace ||= place !== "" && !this.first.frames.has(frame);
      this.hasMovedFrame ||= place !== "" && place !== this.first.frames.get(frame);
    }
    const covered = ["", ...this.first.fields.map(placeName)];
    this.hasUnreadPlace ||= fields.some((box) => !covered.includes(placeName(box)));
  }
}

/**
 * @param {number} id
 * @returns the texts that it may draw now, in order
 */
export function beginVigil(id) {
  const vigil = new Vigil();
  vigils.set(id, vigil);
  return vigil.first.pieces.map(({ text }) => text);
}

/**
 * Where the entrusted fields were when the vigil began, and these parts of its texts.
 * @param {number} id
 * @param {[index: number, start: number, end: number][]} parts
 * @returns two opposite corners of each box
 */
export function locateSecrets(id, parts) {
  const { pieces, fields } = /** @type {Vigil} */ (vigils.get(id)).first;
  const range = new Range();
  const boxes = parts.flatMap(([index, start, end]) => {
    const { node, text, box } = /** @type {(typeof pieces)[0]} */ (pieces[index]);
    if (drawnText(node).toWellFormed() !== text || placeName(drawnBox(node, range)) !== placeName(box)) return [box];
    if (node instanceof Element) return [...node.getClientRects()];
    range.setStart(node, start);
    range.setEnd(node, end);
    return [...range.getClientRects()];
  });
  return cornersOf([...boxes, ...fields]);
}

/** @param {number} id */
export function reportVigil(id) {
  const vigil = /** @type {Vigil} */ (vigils.get(id));
  vigil.note(readDrawn());
  endVigil(id);
  const { pieces, states, hasUnreadPlace, hasMovedFrame } = vigil;
  return { pieces, states: [...states.values()], hasUnreadPlace, hasMovedFrame };
}

/** @param {number} id */
export function endVigil(id) {
  vigils.get(id)?.stop.abort();
  vigils.delete(id);
}
