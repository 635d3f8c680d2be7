// The page at a step: its picture or, where a script left no time for one, a sketch.

import { fill, h, imageOf } from "./dom.js";
import { pageText, summary } from "./steps.js";
import { spottedSteps } from "./story.js";
import { count } from "./words.js";

/** @typedef {import("./connection.js").Connection} Connection */

/**
 * @template {HTMLElement} Box
 * @param {Box} box
 * @param {Area} area
 * @param {SessionInfo} session
 */
export function placeOver(box, [left, top, width, height], { viewport_width: across, viewport_height: down }) {
  const share = (/** @type {number} */ part, /** @type {number} */ whole) => `${(100 * part) / whole}%`;
  Object.assign(box.style, {
    left: share(left, across),
    top: share(top, down),
    width: share(width, across),
    height: share(height, down),
  });
  return box;
}

/**
 * A box with the shape of the session's viewport.
 * @param {SessionInfo} session
 * @param {Child[]} content
 */
export function screen(session, ...content) {
  const element = h("div", "screen", content);
  element.style.setProperty("--shape", String(session.viewport_width / session.viewport_height));
  return element;
}

/**
 * What fills a `screen`. It says so if it is not a picture of that very moment.
 * @param {Story} story
 * @param {Moment} moment
 * @param {"before" | "after"} side
 * @param {Likeness | null} likeness
 * @param {(jpeg: Blob) => HTMLImageElement} makeImage
 */
export function pictured(story, moment, side, likeness, makeImage) {
  const [{ session, steps }, number, spot] = [story, moment[side], moment.step?.spot];
  if (!likeness || number === undefined)
    return h("span", "unpictured", session.recording ? "No page yet" : "Recording was off");
  const { shot, seen } = likeness;
  const mark = moment.marked === side && spot && placeOver(h("span", "mark"), spot.area, session);
  const picture = (/** @type {string} */ alt) => shot && Object.assign(makeImage(shot.jpeg), { alt });
  if (shot?.after === number) {
    const caveat = shot.isHurried && h("span", "caveat", "Taken as the next action began");
    return [picture(`The page ${side} the step`), mark, caveat];
  }
  const since = shot && steps.slice(shot.after + 1, number + 1).filter(({ depth }) => depth === 0);
  const boxes = spottedSteps(steps, shot?.after ?? -1, number).map(({ step, area }) =>
    placeOver(h("span", "element", label(step)), area, session),
  );
  const step = steps[number];
  const text = seen ? Object.assign(pageText(seen), { tabIndex: -1 }) : h("span", "", step.url);
  const note = h("div", "note", h("b", "", summary(step)), text);
  const ground = since ? `, over a picture from ${count(since.length, "action")} earlier` : ", not a picture";
  return [
    h(
      "div",
      { class: "sketch", role: "img", "aria-label": `A sketch of the page ${side} the step` },
      picture(""),
      note,
      boxes,
    ),
    mark,
    h("span", "caveat sketched", "Sketch", h("span", "", ground)),
  ];
}

/**
 * What a step entered into its element, or else the element's name.
 * @param {Step} step
 */
function label({ action, result, trace }) {
  if (result.Ok && typeof action.value === "string") return action.value;
  const tick = result.Ok && action.type === "check" && action.value !== false ? "✓ " : "";
  return tick + (Object.values(trace?.elements ?? {}).at(-1)?.name ?? "");
}

/**
 * A step's picture, which is fetched once it is near the viewport.
 * @param {Connection} connection
 * @param {Moment} moment
 */
export function shot(connection, moment, side = moment.marked ?? "after") {
  const { session } = connection.story;
  const element = screen(session);
  const load = async () => {
    const likeness = moment[side] === undefined ? null : await connection.likeness(moment[side]);
    fill(element, pictured(connection.story, moment, side, likeness, imageOf));
  };
  const watcher = new IntersectionObserver(
    (seen) => {
      if (!seen.some(({ isIntersecting }) => isIntersecting)) return;
      watcher.disconnect();
      load();
    },
    { rootMargin: "400px" },
  );
  watcher.observe(element);
  return element;
}
