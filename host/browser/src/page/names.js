// What an element is, and what a person would call it.

import { forEachChild, perTask, tidy } from "./dom.js";
import { explicitRoleOf } from "./markup.js";
import { showsText, sightOf } from "./visibility.js";

/** Names that are not drawn could smuggle text, so they are kept short. */
export const UNSEEN_NAME_LIMIT = 100;

/** @param {Record<string, string>} tagsByRole */
function rolesByName(tagsByRole) {
  return new Map(Object.entries(tagsByRole).flatMap(([role, tags]) => tags.split(" ").map((tag) => [tag, role])));
}

const TAG_ROLES = rolesByName({
  article: "article",
  banner: "header",
  blockquote: "blockquote",
  button: "button summary",
  cell: "td",
  complementary: "aside",
  contentinfo: "footer",
  dialog: "dialog",
  figure: "figure",
  form: "form",
  group: "fieldset details optgroup",
  heading: "h1 h2 h3 h4 h5 h6",
  img: "img",
  list: "ul ol menu",
  listitem: "li",
  main: "main",
  meter: "meter",
  navigation: "nav",
  option: "option",
  paragraph: "p",
  progressbar: "progress",
  region: "section",
  row: "tr",
  rowgroup: "thead tbody tfoot",
  separator: "hr",
  status: "output",
  table: "table",
  textbox: "textarea",
});

const INPUT_ROLES = rolesByName({
  button: "button submit reset image file",
  checkbox: "checkbox",
  radio: "radio",
  searchbox: "search",
  slider: "range",
  spinbutton: "number",
});

/** @param {Element} element */
export function roleOf(element) {
  return explicitRoleOf(element) || implicitRoleOf(element);
}

/** @param {Element} element */
export function implicitRoleOf(element) {
  if (element instanceof HTMLInputElement) {
    return element.type === "hidden" ? "" : (INPUT_ROLES.get(element.type) ?? (element.list ? "combobox" : "textbox"));
  }
  if (element instanceof HTMLSelectElement) return element.multiple || element.size > 1 ? "listbox" : "combobox";
  const tag = element.localName;
  if (tag === "a" || tag === "area")
    return element.hasAttribute("href") || element.hasAttribute("xlink:href") ? "link" : "";
  if (tag === "th") return element.getAttribute("scope") === "row" ? "rowheader" : "columnheader";
  return isEditingHost(element) ? "textbox" : (TAG_ROLES.get(tag) ?? "");
}

/** @param {Element} element */
export function isEditingHost(element) {
  if (Reflect.get(element, "editContext")) return true;
  if (!element.hasAttribute("contenteditable") && !(element === document.body && document.designMode === "on")) {
    return false;
  }
  const inherits = element !== document.body && element.parentElement?.isContentEditable;
  return element instanceof HTMLElement && element.isContentEditable && !inherits;
}

// Each read of `element.labels` searches the whole tree.
const labelsInTree = perTask((/** @type {Node} */ tree) => {
  // The browser keeps a document's list up to date.
  const labels =
    tree === document
      ? document.getElementsByTagName("label")
      : /** @type {ParentNode} */ (tree).querySelectorAll("label");
  return Map.groupBy(labels, (label) => /** @type {Element | null} */ (label.control));
});

/** @param {Element} element */
export function labelsOf(element) {
  if (element.hasAttribute("id")) return labelsInTree(element.getRootNode()).get(element) ?? [];
  const around = element.closest("label");
  return around?.control === element ? [around] : [];
}

/**
 * The elements that an attribute names by their IDs.
 * @param {Element} element
 * @param {string} attribute
 */
export function referents(element, attribute) {
  const ids = element.getAttribute(attribute)?.split(/\s+/) ?? [];
  return ids.flatMap((id) => /** @type {Document | ShadowRoot} */ (element.getRootNode()).getElementById(id) ?? []);
}

/**
 * A name that an element was given from outside its content.
 * @param {Element} element
 */
export function labelOf(element) {
  return ariaLabelOf(element) || captionText(labelsOf(element));
}

/** @param {Element} element */
export function ariaLabelOf(element) {
  const referred = element.hasAttribute("aria-labelledby") && captionText(referents(element, "aria-labelledby"));
  return referred || tidy(element.getAttribute("aria-label"), UNSEEN_NAME_LIMIT);
}

/** @param {Element[]} captions */
function captionText(captions) {
  return tidy(captions.map((caption) => visibleText(caption) || unseenText(caption)).join(" "));
}

/**
 * The text that stands for an image or a button that has no content.
 * @param {Element} element
 */
export function altOf(element) {
  if (element instanceof HTMLInputElement && /^(button|submit|reset)$/.test(element.type)) {
    return tidy(element.value) || { submit: "Submit", reset: "Reset" }[element.type] || "";
  }
  const alt = element instanceof SVGElement ? element.querySelector(":scope > title")?.textContent : null;
  return tidy(alt ?? element.getAttribute("alt"), 3 * UNSEEN_NAME_LIMIT);
}

/**
 * What an element's content would be read out as, legible or not.
 * @param {Element} element
 * @returns {string}
 */
export function unseenText(element) {
  if (element.matches("script, style, noscript, template, select, textarea")) return "";
  let text = "";
  const hasBox = element.checkVisibility();
  forEachChild(element, (child) => {
    if (text.length > 4 * UNSEEN_NAME_LIMIT) return;
    if (hasBox && child instanceof HTMLElement && getComputedStyle(child).display === "none") return;
    if (child instanceof Text) text += child.data;
    if (child instanceof Element) text += ` ${child.getAttribute("aria-label") || altOf(child) || unseenText(child)} `;
  });
  return tidy(text, UNSEEN_NAME_LIMIT);
}

/**
 * The accessible name, as selectors match it.
 * @param {Element} element
 */
export function nameOf(element) {
  const hint = () => tidy(element.getAttribute("title") || element.getAttribute("placeholder"), UNSEEN_NAME_LIMIT);
  return labelOf(element) || altOf(element) || nameFromContent(element) || hint();
}

/** @param {Element} element */
function nameFromContent(element) {
  if (element.matches("input, select, textarea") || isEditingHost(element)) return "";
  // A few bare words are the name whether or not they can be read, so no style need be asked.
  const isBare = element.matches("a, button") && !element.firstElementChild;
  if (isBare && element.textContent.length <= UNSEEN_NAME_LIMIT) return tidy(element.textContent);
  const caption = element.querySelector(":scope > :is(legend, caption, figcaption)");
  return visibleText(caption ?? element) || unseenText(element);
}

/**
 * The text that a person sees in an element, on one line, without the values of fields.
 * @param {Element} element
 */
export function visibleText(element) {
  return tidy(shownText(element));
}

/**
 * Remembered, since a table's text is asked for with that of its rows and cells.
 * @type {(element: Element) => string}
 */
const shownText = perTask((/** @type {Element} */ element) => {
  const sight = sightOf(element);
  if (!sight || element.matches("select, textarea, noscript, iframe")) return "";
  const gap = /^(inline|contents)$/.test(sight.display) && element.localName !== "br" ? "" : " ";
  /** @type {boolean | undefined} */
  let legible;
  let text = gap;
  forEachChild(element, (child) => {
    if (child instanceof Element) text += shownText(child);
    else if (child instanceof Text) {
      legible ??= showsText(sight);
      if (legible) text += child.data;
    }
  });
  return text + gap;
});

/**
 * An element as an error message mentions it.
 * @param {Element} element
 */
export function mention(element) {
  const id = element.getAttribute("id");
  const firstClass = element.classList[0];
  const handle = tidy(element.localName + (id ? `#${id}` : firstClass ? `.${firstClass}` : ""), 40);
  const name = tidy(ariaLabelOf(element) || visibleText(element) || element.getAttribute("title"), 60);
  return name ? `<${handle}> "${name}"` : `<${handle}>`;
}
