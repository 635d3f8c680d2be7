// The tree that selectors search: the DOM, with each shadow root's content placed before its host's children.

import { isPassword } from "./controls.js";
import { shadowOf } from "./dom.js";

/** @import { ElementTest, Pattern, Scope } from "./selectors.js" */

const TEXTLESS_TAGS = new Set(["head", "title", "script", "noscript", "style", "template"]);
const UNSEEN_CHARACTERS = /[\u00ad\u200b]/g;

/**
 * Valid during one step.
 * @type {Map<Node, string>}
 */
export const searchedTexts = new Map();

/** @type {(scope: Scope | ShadowRoot, found?: Element[]) => Element[]} */
export function elementsUnder(scope, found = []) {
  const ownShadow = scope instanceof Element && shadowOf(scope);
  if (ownShadow) elementsUnder(ownShadow, found);
  const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
  while (walker.nextNode()) {
    const element = /** @type {Element} */ (walker.currentNode);
    found.push(element);
    const shadow = shadowOf(element);
    if (shadow) elementsUnder(shadow, found);
  }
  return found;
}

/**
 * The scope itself too.
 * @type {(scope: Scope) => Element[]}
 */
export function elementsFrom(scope) {
  return elementsUnder(scope, scope instanceof Element ? [scope] : []);
}

/**
 * The parent in the markup, which for slotted content is the host and not the slot.
 * @type {(element: Element) => Element | null}
 */
export function containerOf(element) {
  return element.parentNode instanceof ShadowRoot ? element.parentNode.host : element.parentElement;
}

/**
 * Merges lists that are each in document order.
 * @type {(lists: Element[][]) => Element[]}
 */
export function unionInOrder(lists) {
  const filled = lists.filter((list) => list.length > 0);
  if (filled.length < 2) return filled[0] ?? [];
  const union = new Set(filled.flat());
  return elementsUnder(filled[0][0].ownerDocument).filter((element) => union.has(element));
}

/** @type {ElementTest} */
export function holdsPassword(element) {
  return element.matches('input:is([type="password" i], [autocomplete*="password" i])') || isPassword(element);
}

/** @type {(kind: "hasText" | "text" | "ownText", pattern: Pattern) => ElementTest} */
export function textTest(kind, { source, flags }) {
  const expression = new RegExp(source, flags);
  /** @type {(node: Node) => boolean} */
  const matches = (node) => !isTextless(node) && expression.test(searchedText(node));
  if (kind === "hasText") return matches;
  if (kind === "text") return (element) => matches(element) && !innerNodes(element).some(matches);
  return (element) => !isTextless(element) && ownTextRuns(element).some((run) => expression.test(run));
}

/** @type {(node: Node) => boolean} */
function isTextless(node) {
  return node instanceof Element && TEXTLESS_TAGS.has(node.localName);
}

/** @type {(element: Element) => Node[]} */
function innerNodes(element) {
  const shadow = shadowOf(element);
  return shadow ? [shadow, ...element.children] : [...element.children];
}

/** @type {(node: Node) => string | null} */
function buttonCaption(node) {
  return node instanceof HTMLInputElement && /^(submit|button|reset)$/.test(node.type) ? node.value : null;
}

/**
 * All the text in a node, hidden or not.
 * @type {(node: Node) => string}
 */
function searchedText(node) {
  if (node instanceof Text) return node.data.replace(UNSEEN_CHARACTERS, "");
  let text = searchedTexts.get(node) ?? buttonCaption(node);
  if (text !== null) return text;
  text = "";
  if (!isTextless(node)) {
    for (let child = node.firstChild; child; child = child.nextSibling) text += searchedText(child);
    const shadow = node instanceof Element && shadowOf(node);
    if (shadow) text += searchedText(shadow);
  }
  searchedTexts.set(node, text);
  return text;
}

/**
 * The stretches of text between an element's child elements.
 * @type {(element: Element) => string[]}
 */
function ownTextRuns(element) {
  const runs = [buttonCaption(element) ?? ""];
  for (const parent of [element, shadowOf(element)]) {
    for (let child = parent?.firstChild; child; child = child.nextSibling) {
      if (child instanceof Text) runs[runs.length - 1] += searchedText(child);
      else if (child instanceof Element) runs.push("");
    }
  }
  const filled = runs.filter((run) => run !== "");
  return filled.length > 0 ? filled : [""];
}
