// How a page's styles may tell apart elements whose markup and ancestry are the same: by place, state, ID or address.

import { lineageOf, perTask, remembered } from "./dom.js";
import { rulesOf } from "./sheets.js";

/** @import {Markup} from "./markup.js" */
/** @import {Tree} from "./sheets.js" */

/** The few elements of a tree that are like no other just now: animated, hovered, focused or linked to. */
const singularIn = perTask((/** @type {Tree} */ tree) => {
  const animated = tree.getAnimations().map(({ effect }) => effect instanceof KeyframeEffect && effect.target);
  const linkedTo = location.hash && tree.querySelector(":target");
  const singular = new Set([...animated, ...lineageOf(tree.activeElement), linkedTo]);
  const isHovered = tree !== document || document.documentElement?.matches(":hover");
  if (isHovered) for (const hovered of tree.querySelectorAll(":hover")) singular.add(hovered);
  return singular;
});

/** What each selector matches in a tree. Null for one that cannot be asked. */
const matchesIn = perTask((/** @type {Tree} */ tree) => {
  /** @type {Map<string, Set<Element> | null>} */
  const known = new Map();
  return (/** @type {string} */ selector) => remembered(known, selector, () => allMatches(tree, selector));
});

/**
 * @param {Tree} tree
 * @param {string} selector
 */
function allMatches(tree, selector) {
  try {
    return new Set(tree.querySelectorAll(selector));
  } catch {
    return null;
  }
}

const distinguishersIn = perTask(() => /** @type {Map<Markup, (element: Element) => string | null>} */ (new Map()));

/**
 * For the elements of one markup in the tree of `example`, a function that gives equal texts for those that match the
 * same rules, and null for one that must be asked for its own styles.
 * @param {Element} example
 * @param {Markup} markup
 */
export function distinguisherOf(example, markup) {
  const tree = /** @type {Tree} */ (example.getRootNode());
  return remembered(distinguishersIn(tree), markup, () => makeDistinguisher(tree, markup));
}

/**
 * @param {Tree} tree
 * @param {Markup} markup
 * @returns {(element: Element) => string | null}
 */
function makeDistinguisher(tree, { tag, classes, hasId, standsAlone }) {
  const { isComplete, ids, telling, unpredictable } = rulesOf(tree);
  const names = classes.toLowerCase().split(/\s+/);
  const subjects = ["*", tag.toLowerCase(), ...names.map((name) => `.${name}`)];
  if (!isComplete || standsAlone || subjects.some((subject) => unpredictable.has(subject))) return () => null;
  const found = subjects.flatMap((subject) => [...(telling.get(subject) ?? [])].map(matchesIn(tree)));
  if (found.includes(null)) return () => null;
  const groups = found.filter((group) => group?.size);
  const singular = singularIn(tree);
  const mayBeNamed = hasId && ids.size > 0;
  return (element) => {
    if (singular.has(element) || (mayBeNamed && ids.has(element.getAttribute("id")?.toLowerCase() ?? ""))) return null;
    let distinction = "";
    for (let index = 0; index < groups.length; index++) if (groups[index]?.has(element)) distinction += `${index} `;
    return distinction;
  };
}
