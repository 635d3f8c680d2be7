// Lists often keep their elements and shift their content through them. A control then serves another item than the
// one that it was listed for, and must not be known by its old key.

import { parentOf, perTask } from "./dom.js";

const ROW = "li, tr, article, [role=row], [role=listitem], [role=option]";
const LEVELS_SEARCHED = 5;

/** @type {WeakMap<Element, Element>} by control */
const rowsOfControls = new WeakMap();
/** @type {WeakMap<Element, {title: string, next: Element | null}>} as each row was when it was last listed */
const rowRecords = new WeakMap();

/** A row's first words that are not a button's. */
const titleOf = perTask((/** @type {Element} */ row) => {
  for (const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    const { data, parentElement } = /** @type {Text} */ (walker.currentNode);
    if (/\p{L}/u.test(data) && !parentElement?.closest("button, select, textarea, style")) return data;
  }
  return "";
});

/** @param {Element | null} row */
function hasNewTitle(row) {
  const record = row && rowRecords.get(row);
  return !!record && (!row.isConnected || record.title !== titleOf(row));
}

/** @param {Element} element */
function isRow(element) {
  if (element instanceof HTMLFormElement || element.matches("button, input, select, textarea")) return false;
  const twin = element.nextElementSibling ?? element.previousElementSibling;
  return (
    element.matches(ROW) ||
    (twin?.localName === "div" && element.localName === "div" && twin.classList[0] === element.classList[0])
  );
}

/**
 * Remembers which row a control is listed in.
 * @param {Element} control
 */
export function noteRow(control) {
  /** @type {Element | null} */
  let step = control;
  for (let level = 0; step && level < LEVELS_SEARCHED; level++, step = parentOf(step)) {
    if (!isRow(step) || !titleOf(step)) continue;
    const [row, record] = [step, { title: titleOf(step), next: step.nextElementSibling }];
    // Its neighbours have yet to be judged against the old record.
    return queueMicrotask(() => {
      rowsOfControls.set(control, row);
      rowRecords.set(row, record);
    });
  }
}

/**
 * One row that changes alone has been edited. If its neighbour changed too, the list has shifted.
 * @param {Element} control
 */
export function isRecycled(control) {
  const row = rowsOfControls.get(control);
  if (!row?.isConnected || !hasNewTitle(row)) return false;
  return hasNewTitle(row.previousElementSibling) || hasNewTitle(rowRecords.get(row)?.next ?? null);
}

/** @param {Element} control */
export function forgetRow(control) {
  rowsOfControls.delete(control);
}
