// Making elements. A string is always text here, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number | boolean | undefined | ((event: never) => unknown)>} attributes
 * its classes, or its attributes and `on…` listeners
 * @param {Child[]} children
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...flatten(children));
  return parent;
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
}

/** @type {WeakMap<Element, string>} */
const versions = new WeakMap();

/**
 * Brings a parent's children up to date. Those whose version is unchanged stay, with their focus and selection.
 * @param {Element} parent
 * @param {[version: string, make: () => Element][]} wanted
 */
export function reconcile(parent, wanted) {
  const makers = new Map(wanted);
  /** @type {Map<string, Element>} */
  const kept = new Map();
  for (const child of [...parent.children]) {
    const version = versions.get(child) ?? "";
    if (makers.has(version)) kept.set(version, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const [version, make] of makers) {
    const child = kept.get(version) ?? make();
    versions.set(child, version);
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Repeats `work` while the view is shown. A failure waits for the next round.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @param {() => unknown} work
 */
export async function every(milliseconds, signal, work) {
  while (!signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (!signal.aborted && !document.hidden) await Promise.allSettled([work()]);
  }
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function saveAs(name, content) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Blob} picture */
export function imageOf(picture) {
  const src = URL.createObjectURL(picture);
  return h("img", { src, alt: "", onload: () => URL.revokeObjectURL(src) });
}
