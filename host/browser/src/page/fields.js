// Looking at form fields, and readying them for the host's key presses.

import { frameNames } from "./census.js";
import { isChecked, isDisabled, isPassword, isTextControl, optionLabel, shownValue } from "./controls.js";
import { elementOf, focusedElement, keyOf, lineageOf, shadowOf, tidy } from "./dom.js";
import { labelOf, mention, nameOf, roleOf, visibleText } from "./names.js";
import { beginAction } from "./settle.js";
import { isVisible } from "./visibility.js";

const FIELD = "input:not([type=hidden]), textarea, select, [contenteditable]:not([contenteditable=false])";
const PICKERS = /^(date|time|datetime-local|month|week|color|range)$/;

/**
 * The field that a person means by an element: itself, the one that it labels, or the only one inside it.
 * @param {Element} element
 */
function fieldFor(element) {
  if (element.matches(FIELD) || isChecked(element) !== null) return element;
  const labelled = element.closest("label")?.control;
  const inside = [element, shadowOf(element)].flatMap((tree) => [...(tree?.querySelectorAll(FIELD) ?? [])]);
  // An editor that draws its own text keeps an unseen field for the keys.
  const only = inside.length === 1 ? inside[0] : null;
  return labelled ?? (only && (!isTextControl(only) || isVisible(only)) ? only : element);
}

/** @param {Element} field */
function kindOf(field) {
  if (isTextControl(field)) return "text";
  if (field instanceof HTMLSelectElement) return "select";
  if (field instanceof HTMLInputElement && PICKERS.test(field.type)) return "picker";
  if (field instanceof HTMLInputElement && field.type === "file") return "file";
  if (field instanceof HTMLElement && field.isContentEditable) return "editor";
  return isChecked(field) === null ? "other" : "toggle";
}

/**
 * A row of boxes that take one character each, from this one on.
 * @param {Element} field
 */
function codeBoxes(field) {
  const isBox = (/** @type {Element} */ box) =>
    isTextControl(box) && (box.maxLength === 1 || box.getBoundingClientRect().width < 72) && isVisible(box);
  if (!isBox(field)) return [];
  const rows = lineageOf(field).slice(1, 4);
  const boxes = rows.map((row) => [...row.querySelectorAll("input:not([type=hidden])")]).find((all) => all.length > 1);
  const rest = boxes?.slice(boxes.indexOf(field)) ?? [];
  const end = rest.findIndex((box) => !isBox(box));
  return rest.slice(0, end < 0 ? undefined : end).map(keyOf);
}

/**
 * See `Field` in the browser crate. Unlike an observation, it has the true value of a password, for the host to check.
 * @param {number} key
 */
export function readField(key) {
  const field = fieldFor(elementOf(key));
  const kind = kindOf(field);
  // biome-ignore lint/performance/useDomNodeTextContent: the line breaks as they are drawn are wanted
  const editorText = kind === "editor" ? /** @type {HTMLElement} */ (field).innerText.replace(/\n$/, "") : null;
  return {
    key: keyOf(field),
    kind,
    inputType: field instanceof HTMLInputElement ? field.type : field.localName,
    role: roleOf(field),
    name: tidy(nameOf(field), 60),
    autocomplete: tidy(field.getAttribute("autocomplete")).toLowerCase(),
    clues: tidy(["name", "id", "placeholder", "data-testid"].map((name) => field.getAttribute(name) ?? "").join(" ")),
    value: (isTextControl(field) ? field.value : (editorText ?? shownValue(field) ?? "")).toWellFormed(),
    password: isPassword(field),
    checked: isChecked(field),
    mixed: field.matches("[aria-checked=mixed], [aria-pressed=mixed], [type=checkbox]:indeterminate"),
    visible: isVisible(field),
    disabled: isDisabled(field),
    readonly: field.hasAttribute("readonly") || field.getAttribute("aria-readonly") === "true",
    multiple: field.hasAttribute("multiple"),
    maxLength: isTextControl(field) && field.type !== "number" && field.maxLength >= 0 ? field.maxLength : null,
    boxes: codeBoxes(field),
    options: [...(field instanceof HTMLSelectElement ? field.options : [])].map((option) => ({
      label: optionLabel(option),
      value: option.value.toWellFormed(),
      selected: option.selected,
      disabled: option.matches(":disabled") || getComputedStyle(option).display === "none",
    })),
  };
}

/**
 * Gives a field the focus, with its text selected or the caret at its end.
 * @param {number} key
 * @param {boolean} selectAll
 * @returns {number | null} the field that has the focus now: a page may swap in another
 */
export function focusField(key, selectAll) {
  const asked = /** @type {HTMLElement} */ (elementOf(key));
  const host = lineageOf(asked).findLast((step) => step instanceof HTMLElement && step.isContentEditable) ?? asked;
  /** @type {HTMLElement} */ (host).focus({ preventScroll: true });
  const field = focusedElement();
  if (!field || (field !== host && asked.isConnected && isVisible(asked))) return null;
  if (!isTextControl(field) && kindOf(field) !== "editor") return field === host ? key : null;
  if (isTextControl(field)) field.select();
  else getSelection()?.selectAllChildren(asked.isConnected ? asked : field);
  if (!selectAll) getSelection()?.modify("move", "forward", isTextControl(field) ? "documentboundary" : "character");
  return field === host ? key : keyOf(field);
}

/** The element that keys go to, or the frame that holds it. */
export function readFocus() {
  beginAction();
  const element = focusedElement() ?? document.documentElement;
  return {
    key: keyOf(element),
    frame: frameNames.get(element),
    mention: element === document.body ? null : mention(element),
  };
}

/** @param {Element} field */
function announceChange(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/**
 * Sets a date, time, colour or range field, whose keys depend on the browser's locale.
 * @param {number} key
 * @param {string} value
 * @returns {boolean} false, with nothing changed, if the field would not hold that value
 */
export function setPicker(key, value) {
  const field = /** @type {HTMLInputElement} */ (elementOf(key));
  const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
  trial.value = value;
  const same =
    field.type === "range" ? Number(trial.value) === Number(value) : trial.value.toLowerCase() === value.toLowerCase();
  if (field.type === "datetime-local" ? value !== "" && trial.value === "" : !same) return false;
  field.focus({ preventScroll: true });
  field.value = value;
  announceChange(field);
  return true;
}

/**
 * Silently selects the option before the wanted one, so that one real arrow key chooses it with one trusted event.
 * @param {number} key
 * @param {number} before -1 for none
 */
export function primeSelect(key, before) {
  const select = /** @type {HTMLSelectElement} */ (elementOf(key));
  select.focus({ preventScroll: true });
  if (focusedElement() === select) select.selectedIndex = before;
  return focusedElement() === select;
}

/**
 * For selects that keys cannot operate.
 * @param {number} key
 * @param {number[]} indexes
 */
export function setOptions(key, indexes) {
  const select = /** @type {HTMLSelectElement} */ (elementOf(key));
  beginAction();
  for (const option of select.options) option.selected = indexes.includes(option.index);
  announceChange(select);
}

/**
 * See `Facts` in the browser crate.
 * @param {number[]} keys
 */
export function readFacts(keys) {
  return keys.map(elementOf).map((element) => {
    const secret = isPassword(element);
    const attributes = [...element.attributes].filter(({ name }) => !(secret && name.includes("value")));
    const text = visibleText(element);
    const isContainer = text.length > 200;
    return {
      tag: element.localName,
      role: roleOf(element),
      name: isContainer ? labelOf(element) : nameOf(element),
      text,
      value: secret ? null : shownValue(element),
      attributes: Object.fromEntries(attributes.map(({ name, value }) => [name, value.toWellFormed()])),
      visible: isVisible(element),
      disabled: isDisabled(element),
      checked: isChecked(element),
      address:
        element instanceof HTMLImageElement
          ? element.currentSrc
          : element instanceof HTMLAnchorElement
            ? element.href
            : null,
    };
  });
}

/** The document's markup, without the values of password fields. */
export function readMarkup() {
  // Nothing loads or runs in a document that has no window.
  const copy = document.implementation.createHTMLDocument().importNode(document.documentElement, true);
  const copies = copy.querySelectorAll("input");
  document.querySelectorAll("input").forEach((input, index) => {
    if (isPassword(input)) copies[index]?.removeAttribute("value");
  });
  return copy.outerHTML.toWellFormed();
}

/**
 * Resolves to whether the page takes the files that are about to be dragged over it.
 * @returns {Promise<boolean>}
 */
export function acceptsDrop() {
  return new Promise((done) => {
    const limit = setTimeout(done, 2000, false);
    /** @param {Event} event */
    const judge = (event) => {
      clearTimeout(limit);
      setTimeout(() => done(event.defaultPrevented));
    };
    addEventListener("dragover", judge, { capture: true, once: true });
  });
}
