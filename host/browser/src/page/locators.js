// The independent facts by which an element can be found again, in another version of its page.

import { elementOf, lineageOf, perTask, tidy } from "./dom.js";
import { labelOf, labelsOf, nameOf, roleOf, visibleText } from "./names.js";
import { isVisible } from "./visibility.js";

const LONGEST_LOCATOR = 100;
/** With more text than this, an element is a part of the page, and no row or button. */
const LONGEST_ROW = 600;
const NEIGHBOURS = 3;
const HEADING = /^(h[1-6]|legend)$/;
/** In siblings. A heading that is farther off says little, and would take long to find. */
const FARTHEST_HEADING = 200;
const SUBMITTERS = "button:not([type=button]), input[type=submit], input[type=image]";
const ROWS = "tr, li, article, [role=row], [role=listitem]";
const LANDMARKS = /^(banner|complementary|contentinfo|navigation|main)$/;
/** Frameworks make these up anew for each load. */
const MADE_UP = /\d{3}|[:«]|[0-9a-f]{8}/;
const TOKEN = /(?=[\w-]*\d)(?=[\w-]*[a-z])\w{16,}/gi;

/** By tag, the child that was last counted and its number. Elements come in order, so each count goes on from there. */
const lastCounted = perTask(() => /** @type {Map<string, [Element, number]>} */ (new Map()));

/**
 * Its number among the siblings of its tag, or 0 if it has none.
 * @param {Element} element
 * @param {ParentNode} parent
 */
function numberAmongSiblings(element, parent) {
  const tag = element.localName;
  const [last, lastNumber = 0] = lastCounted(parent).get(tag) ?? [];
  let number = 0;
  if (!last && element instanceof HTMLTableRowElement && parent instanceof HTMLTableSectionElement) {
    number = element.sectionRowIndex + 1;
  } else {
    /** @type {Element | null} */
    let other = element;
    for (; other && other !== last; other = other.previousElementSibling) if (other.localName === tag) number++;
    if (other) number += lastNumber;
  }
  lastCounted(parent).set(tag, [element, number]);
  if (number > 1) return number;
  let next = element.nextElementSibling;
  while (next && next.localName !== tag) next = next.nextElementSibling;
  return next ? 1 : 0;
}

/** The last heading among the siblings before it, or in a header among them. */
const headingBefore = perTask((/** @type {Element} */ element) => {
  const isHeading = (/** @type {Element} */ other) => HEADING.test(other.localName);
  let other = element.previousElementSibling;
  for (let count = 0; other && count < FARTHEST_HEADING; other = other.previousElementSibling, count++) {
    const heading = (/^(header|hgroup)$/.test(other.localName) ? [...other.children] : [other]).findLast(isHeading);
    if (heading) return heading;
  }
  return null;
});

/**
 * A selector for its place.
 * @param {Element} element
 * @returns {string}
 */
function pathOf(element) {
  const parent = element.parentNode;
  const number = parent && numberAmongSiblings(element, parent);
  const own = CSS.escape(element.localName) + (number ? `:nth-of-type(${number})` : "");
  if (parent instanceof ShadowRoot) return `${pathOf(parent.host)} >> ${own}`;
  return parent instanceof Element && element !== document.body ? `${pathOf(parent)} > ${own}` : own;
}

/**
 * The heading that it stands under. One inside a box of its own, such as a banner, heads only that box.
 * @param {Element} element
 */
function sectionOf(element) {
  for (const step of lineageOf(element)) {
    const heading = headingBefore(step);
    if (heading) return tidy(visibleText(heading), LONGEST_LOCATOR);
  }
  return "";
}

/** @param {Element[]} lineage */
function regionOf(lineage) {
  for (const step of lineage) {
    const role = roleOf(step);
    if (role.endsWith("dialog")) return "overlay";
    if (LANDMARKS.test(role)) return role;
    if (getComputedStyle(step).position === "fixed") return "overlay";
  }
  return "";
}

/** The runs of text in a row that are no control's own words. None if it is too large to be a row. */
const textsIn = perTask((/** @type {Element} */ row) => {
  /** @type {{holder: Element, text: string}[]} */
  const texts = [];
  let length = 0;
  for (const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    const [holder, text] = [walker.currentNode.parentElement, tidy(walker.currentNode.textContent, LONGEST_LOCATOR)];
    if (!holder || !/[\p{L}\p{N}]/u.test(text) || holder.closest("button, select, textarea, script, style")) continue;
    length += text.length;
    if (length > LONGEST_ROW) return [];
    texts.push({ holder, text });
  }
  return texts;
});

/**
 * The texts of the row or card that it belongs to, beginning with the one that best tells the row from its neighbours.
 * @param {Element} element
 * @param {Element[]} lineage
 */
function rowOf(element, lineage) {
  const isAlike = (/** @type {Element} */ step, /** @type {Element | null} */ other) =>
    other?.localName === step.localName && step.classList.length > 0 && other.classList[0] === step.classList[0];
  const labels = labelsOf(element);
  const isCard = (/** @type {Element} */ step) =>
    isAlike(step, step.previousElementSibling) || isAlike(step, step.nextElementSibling);
  const row = lineage.slice(1).find((step) => {
    const holdsOthers = () => textsIn(step).some(({ holder }) => !element.contains(holder));
    return step.matches(ROWS) || (labels.length === 0 && isCard(step) && holdsOthers());
  });
  const all = row ? textsIn(row) : [];
  // A link that heads its card names the card, and not the other way round.
  if (!row || (addressOf(element.getAttribute("href")) && element.contains(all[0]?.holder ?? null))) return [];
  const isOwn = (/** @type {Element} */ holder) => [element, ...labels].some((own) => own.contains(holder));
  const texts = all.filter(({ holder }) => !isOwn(holder) && holder.checkVisibility()).map(({ text }) => text);
  const neighbours = [];
  for (const side of /** @type {const} */ (["previousElementSibling", "nextElementSibling"])) {
    for (let other = row[side], count = 0; other && count < NEIGHBOURS; other = other[side], count++) {
      neighbours.push(...textsIn(other).map(({ text }) => text));
    }
  }
  const common = new Set(neighbours);
  const telling = texts.find((text) => !common.has(text) && !/^\W*\d{1,2}\W*$/.test(text));
  return telling ? [telling, ...texts] : texts;
}

/** @param {string | null} written */
function addressOf(written) {
  const url = written && !/^\s*(#$|javascript:)/i.test(written) ? URL.parse(written, document.baseURI) : null;
  if (!url) return "";
  const isThisPage = written?.startsWith("#");
  const local = isThisPage ? url.hash : url.pathname + url.search + url.hash;
  return (url.origin === location.origin ? local : url.href).replace(TOKEN, "*").slice(0, 3 * LONGEST_LOCATOR);
}

/**
 * A form's own properties can be shadowed by its fields' names.
 * @param {Element} form
 * @param {Element} element
 */
function formLocators(form, element) {
  const action = element.getAttribute("formaction") ?? Element.prototype.getAttribute.call(form, "action");
  const isOnlySubmitter =
    element.matches(SUBMITTERS) &&
    Element.prototype.querySelector.call(form, SUBMITTERS) === element &&
    Element.prototype.querySelectorAll.call(form, SUBMITTERS).length === 1;
  const fields = "input[name]:not([type=hidden], [type=submit]), select[name], textarea[name]";
  const firstField = () =>
    tidy(Element.prototype.querySelector.call(form, fields)?.getAttribute("name"), LONGEST_LOCATOR);
  return {
    form:
      addressOf(action)
        .replace(/[?#].*/, "")
        .replace(/\d+/g, "*") || ".",
    submits: isOnlySubmitter ? firstField() || "nothing" : "",
  };
}

/** @param {Element} element */
function locatorsOf(element) {
  const attribute = (/** @type {string} */ name) => tidy(element.getAttribute(name), LONGEST_LOCATOR);
  const lasting = (/** @type {string} */ value) => (MADE_UP.test(value) ? "" : value);
  const lineage = lineageOf(element);
  const owner = "form" in element && element.form instanceof HTMLFormElement ? element.form : null;
  const isInput = element instanceof HTMLInputElement;
  const isChoice = element instanceof HTMLButtonElement || (isInput && /^(radio|checkbox)$/.test(element.type));
  const choice = isChoice && attribute("name") && attribute("value") ? `=${attribute("value")}` : "";
  const row = rowOf(element, lineage);
  const isLarge = element.localName !== "select" && element.textContent.length > 4 * LONGEST_ROW;
  const all = {
    role: roleOf(element),
    name: tidy(isLarge ? labelOf(element) : nameOf(element), LONGEST_LOCATOR),
    test_id: attribute("data-testid") || attribute("data-test") || attribute("data-cy") || attribute("data-qa"),
    id: lasting(attribute("id")),
    field: attribute("name") + choice,
    href: addressOf(element.getAttribute("href")),
    placeholder: attribute("placeholder"),
    autocomplete: attribute("autocomplete").replace(/^(on|off)$/, ""),
    ...(owner && formLocators(owner, element)),
    row: row[0],
    section: sectionOf(owner ?? element),
    region: regionOf(lineage),
    tag:
      element.localName +
      (isInput || element.matches("button[type=button]") ? `[type=${attribute("type").toLowerCase() || "text"}]` : ""),
    class: lasting(tidy(element.classList[0], LONGEST_LOCATOR)),
    frame: window === top ? "" : location.pathname.replace(TOKEN, "*"),
    path: pathOf(element).toWellFormed(),
  };
  return { locators: Object.fromEntries(Object.entries(all).filter(([, value]) => value)), rowTexts: row };
}

/** @param {number} key */
export function readLocators(key) {
  return locatorsOf(elementOf(key)).locators;
}

/**
 * See `Sighting` in the browser crate. Null for each that nobody could operate.
 * @param {number[]} keys
 */
export function readSightings(keys) {
  const isUsable = (/** @type {Element} */ element) =>
    isVisible(element) || labelsOf(element).some(isVisible) || element.matches("input[type=file]");
  return keys.map(elementOf).map((element) => (isUsable(element) ? locatorsOf(element) : null));
}
