// Choosing what a scroll should move, and seeing how far it went.

import { pointsOn } from "./aim.js";
import { elementAt, elementOf, keyOf, lineageOf } from "./dom.js";
import { mention } from "./names.js";
import { beginAction, nextFrame } from "./settle.js";
import { canScroll, isVisible } from "./visibility.js";

const FRAMES_FOR_WHEEL = 20;

function pageScroller() {
  return document.scrollingElement ?? document.documentElement;
}

/** @param {Element} element */
function isScroller(element) {
  if (element.scrollHeight <= element.clientHeight + 1) return false;
  if (element !== pageScroller()) {
    const isRoot = element === document.body && getComputedStyle(document.documentElement).overflowY === "visible";
    return !isRoot && canScroll(element, getComputedStyle(element).overflowY);
  }
  const [root, body] = [document.documentElement, document.body ?? element].map(
    (step) => getComputedStyle(step).overflowY,
  );
  return !/hidden|clip/.test((root === "visible" ? body : root) ?? "");
}

/** What the middle of the view would scroll if it is a layer over the page, else the page, else its largest pane. */
function naturalScroller() {
  const middle = lineageOf(elementAt(innerWidth / 2, innerHeight / 2));
  const layer = middle.findIndex((step) => getComputedStyle(step).position === "fixed");
  const inLayer = middle.slice(0, layer + 1).find(isScroller);
  if (inLayer) return inLayer;
  if (isScroller(pageScroller())) return pageScroller();
  const area = (/** @type {Element} */ pane) => pane.clientWidth * pane.clientHeight;
  const panes = [...middle, ...document.querySelectorAll("*")].filter((pane) => isScroller(pane) && isVisible(pane));
  return panes.sort((a, b) => area(b) - area(a))[0];
}

/**
 * @param {number | null} key an element in the pane to scroll
 * @returns the pane, and a point where the wheel would move it and nothing inside it
 */
export function planScroll(key) {
  const pane = key === null ? naturalScroller() : lineageOf(elementOf(key)).find(isScroller);
  if (!pane) return null;
  const isPage = pane === pageScroller();
  if (!isPage) pane.scrollIntoView({ block: "nearest", behavior: "instant" });
  const point = [...pointsOn(pane)].find(({ x, y }) => {
    const lineage = lineageOf(elementAt(x, y));
    const takesWheel = (/** @type {Element} */ step) =>
      step.matches("iframe, frame, canvas, embed, object, input, select");
    return lineage.find((step) => isScroller(step) || takesWheel(step)) === pane;
  });
  beginAction();
  const view = isPage ? innerHeight : pane.clientHeight;
  const name = isPage ? "the page" : mention(pane).replace(/ ".*/, "");
  return { key: keyOf(pane), name, point, view, position: pane.scrollTop, end: pane.scrollHeight - pane.clientHeight };
}

/**
 * Waits for the wheel to move a pane, and moves it by script if the wheel does not.
 * @param {number} key
 * @param {number} from
 * @param {number} by
 * @param {boolean} wheeled
 * @returns {Promise<number>} its position now
 */
export async function finishScroll(key, from, by, wheeled) {
  const pane = elementOf(key);
  for (let frame = 0; wheeled && frame < FRAMES_FOR_WHEEL && pane.scrollTop === from; frame++) await nextFrame();
  if (pane.scrollTop === from) pane.scrollBy({ top: by, behavior: "instant" });
  for (let frame = 0, last = Number.NaN; frame < FRAMES_FOR_WHEEL && last !== pane.scrollTop; frame++) {
    last = pane.scrollTop;
    await nextFrame();
  }
  return pane.scrollTop;
}

/** @param {number} key */
export async function raiseInPane(key) {
  const element = elementOf(key);
  const pane = lineageOf(element).find((step) => step !== pageScroller() && isScroller(step));
  beginAction();
  pane?.scrollBy({ top: element.getBoundingClientRect().top - pane.getBoundingClientRect().top, behavior: "instant" });
  await nextFrame();
}
