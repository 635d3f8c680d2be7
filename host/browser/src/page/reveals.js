// Many pages keep a section hidden until it is scrolled to. The same styles hide text for good, and only scrolling
// there tells which it is. One element is tried for all that have its tag and classes.

import { lineageOf } from "./dom.js";
import { askTimers, beginAction, isConsequential, nextFrame } from "./settle.js";

/** @import {Markup} from "./markup.js" */

const MOST_TRIALS_AT_ONCE = 4;
/** Some pages look at the scroll position on an interval, which is no timer of the scroll's own. */
const FEWEST_FRAMES = 6;
const MOST_FRAMES = 45;

/** @type {Map<string, boolean>} */
const verdicts = new Map();
/** @type {Map<string, Element>} */
const untried = new Map();

/**
 * Whether a hidden element shows once it is scrolled to.
 * @param {Element} element
 * @param {Markup} markup
 * @param {CSSStyleDeclaration} style
 */
export function appearsOnScrolling(element, markup, style) {
  const sort = `${markup.tag} ${markup.classes}`;
  const verdict = verdicts.get(sort);
  if (verdict === false || !/static|relative/.test(style.position)) return false;
  if (verdict) return true;
  if (element.getBoundingClientRect().top < innerHeight) return false;
  if (window === top && !untried.has(sort) && /\p{L}{2}/u.test(element.textContent)) untried.set(sort, element);
  const fades = Number.parseFloat(style.transitionDuration) > 0 && /opacity|all/.test(style.transitionProperty);
  return style.visibility === "visible" && (fades || style.animationName !== "none");
}

/** Scrolls to what the last walk was unsure of, and back. Null if there is nothing to try. */
export function tryReveals() {
  const trials = [...untried].slice(0, MOST_TRIALS_AT_ONCE);
  untried.clear();
  return trials.length ? runTrials(trials) : null;
}

/** @param {[sort: string, element: Element][]} trials */
async function runTrials(trials) {
  for (const [sort, element] of trials) {
    const panes = lineageOf(element).map((pane) => ({ pane, left: pane.scrollLeft, top: pane.scrollTop }));
    beginAction();
    element.scrollIntoView({ block: "center", behavior: "instant" });
    for (let frame = 0; frame < MOST_FRAMES && !isAppearing(element); frame++) {
      if (frame >= FEWEST_FRAMES && askTimers().awaited === 0) break;
      await nextFrame();
    }
    verdicts.set(sort, isAppearing(element));
    for (const { pane, left, top } of panes) pane.scrollTo({ left, top, behavior: "instant" });
  }
  await nextFrame();
}

/** @param {Element} element */
function isAppearing(element) {
  const { visibility, opacity } = getComputedStyle(element);
  return (visibility === "visible" && Number(opacity) > 0.1) || element.getAnimations().some(isConsequential);
}
