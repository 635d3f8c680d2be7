// Choosing what a scroll should move, and seeing how far it went.

import { pointsOn } from "./aim.js";
import { elementAt, elementOf, keyOf, lineageOf } from "./dom.js";
import { mention } from "./names.js";
import { beginAction, nextFrame } from "./settle.js";
import { canScroll, isSlidByScript, isVisible } from "./visibility.js";

const FRAMES_FOR_WHEEL = 20;
const FRAMES_FOR_GLIDING = 120;
const AXES = /** @type {const} */ ({
  vertical: { position: "scrollTop", total: "scrollHeight", view: "clientHeight", overflow: "overflowY", edge: "top" },
  horizontal: {
    position: "scrollLeft",
    total: "scrollWidth",
    view: "clientWidth",
    overflow: "overflowX",
    edge: "left",
  },
});

/** @typedef {keyof typeof AXES} AxisName */
/** @typedef {(typeof AXES)[AxisName]} Axis */

function pageScroller() {
  return document.scrollingElement ?? document.documentElement;
}

/**
 * @param {Element} element
 * @param {Axis} axis
 */
function isScroller(element, { total, view, overflow }) {
  if (element[total] <= element[view] + 1) return false;
  if (element !== pageScroller()) {
    const isRoot = element === document.body && getComputedStyle(document.documentElement)[overflow] === "visible";
    return !isRoot && canScroll(element, getComputedStyle(element)[overflow]);
  }
  const [root, body] = [document.documentElement, document.body ?? element].map(
    (step) => getComputedStyle(step)[overflow],
  );
  return !/hidden|clip/.test((root === "visible" ? body : root) ?? "");
}

/**
 * What the middle of the view would scroll if it is a layer over the page, else the page, else its largest pane.
 * @param {Axis} axis
 */
function naturalScroller(axis) {
  const scrolls = (/** @type {Element} */ pane) => isScroller(pane, axis);
  const middle = lineageOf(elementAt(innerWidth / 2, innerHeight / 2));
  const layer = middle.findIndex((step) => getComputedStyle(step).position === "fixed");
  const inLayer = middle.slice(0, layer + 1).find(scrolls);
  if (inLayer) return inLayer;
  if (scrolls(pageScroller())) return pageScroller();
  const slider = axis === AXES.vertical && middle.find(isSlidByScript);
  if (slider) return slider;
  const area = (/** @type {Element} */ pane) => pane.clientWidth * pane.clientHeight;
  const panes = [...middle, ...document.querySelectorAll("*")].filter((pane) => scrolls(pane) && isVisible(pane));
  return panes.sort((a, b) => area(b) - area(a))[0];
}

/**
 * @param {Element} pane
 * @param {Axis} axis
 */
function positionOf(pane, axis) {
  const slides = !isScroller(pane, axis) && isSlidByScript(pane);
  return slides ? 0 - Math.round(pane.getBoundingClientRect().top) : pane[axis.position];
}

/**
 * @param {number | null} key an element in the pane to scroll
 * @param {AxisName} axisName
 * @returns the pane, and a point where the wheel would move it and nothing inside it
 */
export function planScroll(key, axisName) {
  const axis = AXES[axisName];
  const pane = key === null ? naturalScroller(axis) : lineageOf(elementOf(key)).find((step) => isScroller(step, axis));
  if (!pane) return null;
  const isPage = pane === pageScroller() || !isScroller(pane, axis);
  if (!isPage) pane.scrollIntoView({ block: "nearest", behavior: "instant" });
  const point = [...pointsOn(pane)].find(({ x, y }) => {
    const lineage = lineageOf(elementAt(x, y));
    const takesWheel = (/** @type {Element} */ step) =>
      step.matches("iframe, frame, canvas, embed, object, input, select");
    return lineage.find((step) => step === pane || isScroller(step, axis) || takesWheel(step)) === pane;
  });
  beginAction();
  const view = isPage ? { vertical: innerHeight, horizontal: innerWidth }[axisName] : pane[axis.view];
  const name = isPage ? "the page" : mention(pane).replace(/ ".*/, "");
  return { key: keyOf(pane), name, point, view, position: positionOf(pane, axis), end: pane[axis.total] - view };
}

/**
 * Waits for the wheel to move a pane, and moves it by script if the wheel does not.
 * @param {number} key
 * @param {AxisName} axisName
 * @param {number} from
 * @param {number} by
 * @param {boolean} wheeled
 * @returns {Promise<number>} its position now
 */
export async function finishScroll(key, axisName, from, by, wheeled) {
  const [pane, axis] = [elementOf(key), AXES[axisName]];
  const position = () => positionOf(pane, axis);
  for (let frame = 0; wheeled && frame < FRAMES_FOR_WHEEL && position() === from; frame++) await nextFrame();
  if (position() === from) pane.scrollBy({ [axis.edge]: by, behavior: "instant" });
  for (let frame = 0, last = Number.NaN; frame < FRAMES_FOR_GLIDING && last !== position(); frame++) {
    last = position();
    await nextFrame();
  }
  return position();
}

/** @param {number} key */
export async function raiseInPane(key) {
  const element = elementOf(key);
  const pane = lineageOf(element).find((step) => step !== pageScroller() && isScroller(step, AXES.vertical));
  beginAction();
  pane?.scrollBy({ top: element.getBoundingClientRect().top - pane.getBoundingClientRect().top, behavior: "instant" });
  await nextFrame();
}
