// Waiting, inside one document, for the timers and animations that an action started.

import { focusedElement, lineageOf } from "./dom.js";

/** @import {TimerReport} from "./timers.js" */

/** A page with more elements than this already has something to show, so its start-up timers are not awaited. */
const SPARSE_PAGE_ELEMENTS = 250;
const LONGEST_ANIMATION_MS = 2000;
/** A hidden or throttled frame draws no frames. */
const FRAME_PATIENCE_MS = 100;

let timerChannel = "";
/** @type {WeakSet<Animation>} */
const earlierAnimations = new WeakSet();

/** @param {string} channel */
export function useTimerChannel(channel) {
  timerChannel = channel;
}

export function askTimers() {
  /** @type {TimerReport} */
  let report = { awaited: 0, animating: false, expecting: false };
  /** @param {Event} event */
  const listener = (event) => {
    report = JSON.parse(/** @type {CustomEvent<string>} */ (event).detail);
  };
  addEventListener(`${timerChannel}-tell`, listener);
  dispatchEvent(new Event(`${timerChannel}-ask`));
  removeEventListener(`${timerChannel}-tell`, listener);
  return report;
}

/** Whatever is already running is the page's own business, and will not be waited for. */
export function beginAction() {
  dispatchEvent(new Event(`${timerChannel}-begin`));
  for (const animation of document.getAnimations()) earlierAnimations.add(animation);
}

/** @returns {Promise<void>} */
export function nextFrame() {
  return new Promise((done) => {
    const timer = setTimeout(done, FRAME_PATIENCE_MS);
    requestAnimationFrame(() => {
      clearTimeout(timer);
      // What the frame's other callbacks and observers do comes first.
      nextTask().then(done);
    });
  });
}

/** @returns {Promise<void>} */
function nextTask() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((done) => {
    port1.onmessage = () => done(port1.close());
    port2.postMessage(null);
  });
}

/**
 * Whether an animation will soon end, having moved, shown or hidden something. Changes of colour do not count.
 * @param {Animation} animation
 */
export function isConsequential(animation) {
  if (animation.playState !== "running" || !(animation.timeline instanceof DocumentTimeline)) return false;
  const { endTime = 0, localTime } = animation.effect?.getComputedTiming() ?? {};
  if (Number(endTime) - Number(localTime) > LONGEST_ANIMATION_MS) return false;
  if (animation.effect instanceof KeyframeEffect && animation.effect.pseudoElement) return false;
  return !(
    animation instanceof CSSTransition &&
    /color|shadow|outline|background|fill|stroke/.test(animation.transitionProperty)
  );
}

function newAnimations() {
  // A document does not list the animations in its shadow trees. Those around the focus are the likely ones.
  const trees = new Set([document, ...lineageOf(focusedElement()).map((element) => element.getRootNode())]);
  const animations = [...trees].flatMap((tree) => /** @type {Document | ShadowRoot} */ (tree).getAnimations());
  return animations.filter((animation) => !earlierAnimations.has(animation) && isConsequential(animation));
}

/**
 * Resolves once the action's timers and animations have run, or the time is up.
 * @param {number} patienceMs
 * @param {boolean} justLoaded
 * @returns {Promise<boolean>} whether the page has asked to close its tab
 */
export async function quiet(patienceMs, justLoaded) {
  const giveUp = performance.now() + patienceMs;
  await nextTask();
  await nextTask();
  if (justLoaded && document.getElementsByTagName("*")[SPARSE_PAGE_ELEMENTS]) {
    askTimers();
    return closed;
  }
  for (let round = 0; (askTimers().awaited > 0 || newAnimations().length > 0) && performance.now() < giveUp; round++) {
    await (round < 3 ? new Promise((done) => setTimeout(done)) : nextFrame());
    await nextTask();
  }
  return closed;
}

/**
 * Resolves at the next moment when the page may look different.
 * @returns {Promise<boolean>} whether the page has set a timer, and so may change by itself
 */
export async function nextChange() {
  await new Promise((done) => {
    const observer = new MutationObserver(finish);
    // Styles, shadow trees and other frames change without a mutation here.
    const timer = setTimeout(finish, FRAME_PATIENCE_MS);
    function finish() {
      observer.disconnect();
      clearTimeout(timer);
      done(undefined);
    }
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  });
  await nextFrame();
  return askTimers().expecting;
}
