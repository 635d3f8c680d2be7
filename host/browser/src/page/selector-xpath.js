// XPath. The browser's engine cannot enter shadow roots and can read any attribute, so where either matters it is
// run on a copy of the tree that has no passwords in it.

import { shadowOf } from "./dom.js";
import { elementsFrom, holdsPassword, unionInOrder } from "./selector-tree.js";

/** @import { Scope } from "./selectors.js" */

/** @type {(source: string, scope: Scope) => Element[]} */
export function queryXpath(source, scope) {
  // In a chain, `//a` searches the elements found so far, not the whole document.
  const path = scope instanceof Element ? source.replace(/^(\(*)\//, "$1./") : source;
  const root = /** @type {Document | ShadowRoot} */ (scope.getRootNode());
  const readsPasswords = /@|attribute/.test(path) && [...root.querySelectorAll("input[value]")].some(holdsPassword);
  const found = readsPasswords ? evaluateOnCopy(path, root, scope) : evaluateXpath(path, scope);
  if (found.length > 0 || !/^\(*\.?\/\//.test(path)) return found;
  const shadows = elementsFrom(scope).flatMap((element) => shadowOf(element) ?? []);
  return unionInOrder(shadows.map((shadow) => evaluateOnCopy(path, shadow, shadow)));
}

/** @type {(path: string, context: Node) => Element[]} */
function evaluateXpath(path, context) {
  let result;
  try {
    result = (context.ownerDocument ?? /** @type {Document} */ (context)).evaluate(
      path,
      context,
      null,
      XPathResult.ORDERED_NODE_SNAPSHOT_TYPE,
    );
  } catch {
    throw new SyntaxError(`\`${path}\` is not an XPath that selects elements`);
  }
  return Array.from({ length: result.snapshotLength }, (_, index) => result.snapshotItem(index))
    .map((node) => (node instanceof ShadowRoot ? node.host : node))
    .filter((node) => node instanceof Element);
}

/** @type {(path: string, root: Document | ShadowRoot, context: Node) => Element[]} */
function evaluateOnCopy(path, root, context) {
  const copy = root instanceof Document ? /** @type {Document} */ (root.cloneNode(true)) : inertCopyOf(root);
  /** @type {Node[]} */
  const originals = [root, ...root.querySelectorAll("*")];
  const copies = [copy, ...copy.querySelectorAll("*")];
  /** @type {Map<Node, Node>} */
  const originalOf = new Map(copies.map((node, index) => [node, originals[index]]));
  for (const [node, original] of originalOf) {
    if (node instanceof Element && original instanceof Element && holdsPassword(original))
      node.removeAttribute("value");
  }
  const contextCopy = copies[originals.indexOf(context)];
  return evaluateXpath(path, contextCopy)
    .map((node) => originalOf.get(node))
    .filter((node) => node instanceof Element);
}

/**
 * In a document with no window, where nothing loads or runs.
 * @type {(shadow: ShadowRoot) => Element}
 */
function inertCopyOf(shadow) {
  const inert = document.implementation.createHTMLDocument();
  const holder = inert.createElement("shadow-root");
  for (const child of shadow.childNodes) holder.append(inert.importNode(child, true));
  return holder;
}
