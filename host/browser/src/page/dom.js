// The flat tree, closed shadow roots included, and the numbers by which the host names elements.

import { forgetRow, isRecycled } from "./rows.js";

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** @type {WeakMap<Element, number>} */
const keysByElement = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const elementsByKey = new Map();
const keyReaper = new FinalizationRegistry((/** @type {number} */ key) => elementsByKey.delete(key));
let lastKey = 0;
/** @type {Element | null} */
let heldInput = null;

/** Thrown for an element that has left the document. The host knows it by its message. */
export const GONE = "element is gone";

/** @param {Element} element */
export function keyOf(element) {
  let key = keysByElement.get(element);
  if (key === undefined || isRecycled(element)) {
    if (key !== undefined) elementsByKey.delete(key);
    forgetRow(element);
    key = ++lastKey;
    keysByElement.set(element, key);
    elementsByKey.set(key, new WeakRef(element));
    keyReaper.register(element, key);
  }
  return key;
}

/** @param {number} key */
export function elementOf(key) {
  const element = elementsByKey.get(key)?.deref();
  if (!element || !(element.isConnected || element === heldInput) || element.ownerDocument !== document) throw GONE;
  if (isRecycled(element)) throw GONE;
  return element;
}

/**
 * A file chooser may belong to an input that its page never put in the document.
 * @param {Element} input
 */
export function holdInput(input) {
  heldInput = input;
  return keyOf(input);
}

/** @param {Element} element */
export function shadowOf(element) {
  const open = element.shadowRoot;
  return open && open instanceof ShadowRoot ? open : (closedRoots.get(element) ?? null);
}

/** @param {ShadowRoot} root */
export function adoptClosedRoot(root) {
  closedRoots.set(root.host, root);
}

const NAMES_RELIED_ON = `assignedNodes checkVisibility classList closest contains firstChild getAttribute getRootNode
  getAttributeNames getBoundingClientRect hasAttribute hasAttributes localName matches nextSibling parentElement
  parentNode querySelector shadowRoot`;
const namesReliedOn = NAMES_RELIED_ON.split(/\s+/);
const hidesNames = perTask((/** @type {Node} */ form) => namesReliedOn.some((name) => Object.hasOwn(form, name)));

/**
 * A form's fields hide its own properties of the same names. Such a form is passed through as if it were not there.
 * @param {Node | null} node
 * @returns {node is HTMLFormElement}
 */
function isClobbered(node) {
  return node instanceof HTMLFormElement && hidesNames(node);
}

/**
 * @param {Node} node
 * @param {"parentNode" | "firstChild" | "nextSibling"} relation
 * @returns {Node | null}
 */
function relativeOf(node, relation) {
  return Reflect.get(Node.prototype, relation, node);
}

/**
 * The element that a node is drawn inside.
 * @param {Node} node
 * @returns {Element | null}
 */
export function parentOf(node) {
  const parent = relativeOf(node, "parentNode");
  if (isClobbered(parent)) return parentOf(parent);
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const slots = shadowOf(parent)?.querySelectorAll("slot") ?? [];
  return [...slots].find((slot) => slot.assignedNodes().includes(node)) ?? parent;
}

/**
 * An element, then all that it is drawn inside.
 * @param {Element | null} element
 */
export function lineageOf(element) {
  const lineage = [];
  for (let step = element; step; step = parentOf(step)) lineage.push(step);
  return lineage;
}

/**
 * Calls `visit` with each node that is drawn directly inside an element.
 * @param {Element} element
 * @param {(node: Node) => void} visit
 */
export function forEachChild(element, visit) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : null;
  if (assigned?.length) {
    for (const node of assigned) isClobbered(node) ? visitSiblings(relativeOf(node, "firstChild"), visit) : visit(node);
  } else {
    visitSiblings((shadowOf(element) ?? element).firstChild, visit);
  }
}

/**
 * @param {Node | null} node the first
 * @param {(node: Node) => void} visit
 */
function visitSiblings(node, visit) {
  while (node) {
    if (isClobbered(node)) {
      visitSiblings(relativeOf(node, "firstChild"), visit);
      node = relativeOf(node, "nextSibling");
    } else {
      visit(node);
      node = /** @type {Node} */ (node).nextSibling;
    }
  }
}

/**
 * What a click at a point of the viewport would reach.
 * @param {number} x
 * @param {number} y
 */
export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  if (isClobbered(element)) return parentOf(element);
  for (;;) {
    const inner = element && shadowOf(element)?.elementFromPoint(x, y);
    if (!inner || inner === element || inner.getRootNode() === element?.getRootNode()) return element;
    element = inner;
  }
}

export function focusedElement() {
  let element = document.activeElement;
  for (;;) {
    const inner = element && shadowOf(element)?.activeElement;
    if (!inner) return element;
    element = inner;
  }
}

/**
 * Remembers a look-up until the running script ends, during which the page cannot change.
 * @template {object} Key
 * @template Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value}
 */
export function perTask(compute) {
  /** @type {Map<Key, Value>} */
  const cache = new Map();
  return (key) => {
    if (cache.size === 0) queueMicrotask(() => cache.clear());
    return remembered(cache, key, compute);
  };
}

/**
 * What a map has under a key, made now if it has nothing.
 * @template Key, Value
 * @param {Map<Key, Value>} known
 * @param {Key} key
 * @param {(key: Key) => Value} compute
 */
export function remembered(known, key, compute) {
  let value = known.get(key);
  if (value === undefined) {
    value = compute(key);
    known.set(key, value);
  }
  return value;
}

/**
 * Text on one line, safe to serialise and no longer than `limit`.
 * @param {string | null | undefined} text
 */
export function tidy(text, limit = Number.POSITIVE_INFINITY) {
  if (!text) return "";
  const line = text.replace(/\s+/g, " ").trim();
  return (line.length > limit ? `${line.slice(0, limit)}…` : line).toWellFormed();
}
