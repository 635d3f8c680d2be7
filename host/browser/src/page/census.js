// What the host finds out through the debugger, which no script can see: listeners, frames and closed shadow roots.

import { shadowOf } from "./dom.js";

/** @type {WeakSet<Node>} */
export const pointerListeners = new WeakSet();
/** @type {WeakSet<Node>} Those of them that listen for more than the mouse's passing. */
export const pressListeners = new WeakSet();
/** @type {WeakSet<Node>} */
export const wheelListeners = new WeakSet();
/** @type {WeakMap<Element, string>} */
export const frameNames = new WeakMap();
/** @type {WeakRef<ShadowRoot>[]} */
let countedRoots = [];

/**
 * @param {{pointer: boolean, press: boolean, wheel: boolean}[]} kinds
 * @param {Node[]} nodes
 */
export function noteListeners(kinds, ...nodes) {
  nodes.forEach((node, index) => {
    pointerListeners[kinds[index]?.pointer ? "add" : "delete"](node);
    pressListeners[kinds[index]?.press ? "add" : "delete"](node);
    wheelListeners[kinds[index]?.wheel ? "add" : "delete"](node);
  });
}

/**
 * How many nodes this script can reach. The browser counts those in closed shadow roots too, so a difference
 * gives them away.
 * @param {boolean} lookForRoots whether to search the document for roots that were not counted before
 */
export function countNodes(lookForRoots) {
  if (lookForRoots) countedRoots = allShadowRoots().map((root) => new WeakRef(root));
  const all = "count(/*/descendant-or-self::node())";
  let count = document.evaluate(all, document, null, XPathResult.NUMBER_TYPE).numberValue;
  const shown = NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT | NodeFilter.SHOW_COMMENT;
  for (const reference of countedRoots) {
    const root = reference.deref();
    if (!root?.isConnected) continue;
    for (const walker = document.createTreeWalker(root, shown); walker.nextNode(); ) count++;
  }
  return count;
}

function allShadowRoots() {
  /** @type {(Document | ShadowRoot)[]} */
  const trees = [document];
  for (const tree of trees) {
    for (const element of tree.querySelectorAll("*")) {
      const root = shadowOf(element);
      if (root) trees.push(root);
    }
  }
  return /** @type {ShadowRoot[]} */ (trees.slice(1));
}
