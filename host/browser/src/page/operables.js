// Whether an element may be something that a person operates. The host has the last word.

import { pointerListeners, pressListeners } from "./census.js";
import { describeControl, OPERABLE_ROLES, shownValue } from "./controls.js";
import { labelFor } from "./entries.js";
import { ariaLabelOf, implicitRoleOf } from "./names.js";

/** @import {Surroundings} from "./collect.js" */
/** @import {Control} from "./controls.js" */
/** @import {Markup} from "./markup.js" */
/** @import {Sight} from "./visibility.js" */

const DEEPEST_EDITOR_FIELD = 3;
const SMALLEST_FIGURE_PX = 24;

/**
 * @param {Element} element
 * @param {Markup} markup
 * @param {Sight} sight
 * @param {Surroundings} inner
 * @param {boolean} opensOnHover
 * @returns {Control | undefined}
 */
export function controlIn(element, markup, sight, inner, opensOnHover) {
  const { tag } = markup;
  if (inner.operable && (markup.role === "presentation" || markup.role === "none")) return undefined;
  const role = operableRoleOf(element, markup, sight);
  if (role) {
    inner.operable = true;
    return describeControl(element, role, markup.attributes);
  }
  if ((inner.operable && !pressListeners.has(element)) || tag === "html" || tag === "body") return undefined;
  if (tag === "label" && element instanceof HTMLLabelElement && element.control) {
    inner.operable = true;
    return undefined;
  }
  sight.kind.hasPointer ??= /pointer|grab|move/.test(sight.style.cursor);
  const { hasPointer } = sight.kind;
  const pointer = hasPointer && !inner.pointer;
  const hasListener = pointerListeners.has(element);
  const listens = hasListener || (inner.delegates && !inner.pointer && isOneOfSeveral(element, tag));
  const draggable = sight.isBox && markup.isDraggable;
  inner.pointer = hasPointer;
  inner.delegates =
    (hasListener && pressListeners.has(element)) ||
    (inner.delegates && !listens && /^(table|tbody|tr|ul|ol)$/.test(tag));
  const reacts = listens || opensOnHover;
  if (pointer || reacts || draggable || sight.scrolls) {
    return { ...describeControl(element, ""), pointer, listens: reacts, draggable, scrolls: sight.scrolls };
  }
  if (hasPointer || !(markup.isPicture || tag === "audio")) return undefined;
  const { width, height } = element.getBoundingClientRect();
  const isFigure = Math.min(width, height) >= SMALLEST_FIGURE_PX && (tag !== "svg" || labelFor(element, markup));
  return isFigure ? describeControl(element, "img") : undefined;
}

/**
 * Of its controls, a page's content has only fields, and of a select only what is chosen.
 * @param {Element} element
 * @param {Markup} markup
 * @returns {Control | undefined}
 */
export function fieldIn(element, markup) {
  if (!markup.isField) return undefined;
  const isChoice = element instanceof HTMLSelectElement;
  return isChoice
    ? { key: 0, inputType: "select", value: shownValue(element) }
    : describeControl(element, implicitRoleOf(element));
}

/**
 * @param {Element} element
 * @param {Markup} markup
 * @param {Sight} sight
 */
function operableRoleOf(element, markup, sight) {
  if (OPERABLE_ROLES.has(markup.role)) return markup.role;
  if (markup.isLink) return "link";
  if (!markup.mayBeOperable && !(sight.isBox && Reflect.get(element, "editContext"))) return "";
  const role = implicitRoleOf(element);
  return OPERABLE_ROLES.has(role) || role === "listbox" ? role : "";
}

/**
 * A code editor draws its own text, and takes the keys through a field that nobody sees. If this is such a field, the
 * region around it becomes the editor.
 * @param {Sight} field
 * @param {Surroundings} outer
 */
export function noteEditor({ element, shown }, { region, depth }) {
  if (!region?.entry.control || depth - region.depth > DEEPEST_EDITOR_FIELD) return false;
  const { width, height } = element.getBoundingClientRect();
  if (shown && Math.min(width, height) > 2) return false;
  region.entry.control.role = "editor";
  region.entry.label ||= ariaLabelOf(element) || undefined;
  return true;
}

/**
 * A real field is often laid, transparent, over a picture of one.
 * @param {Sight} sight
 * @param {Surroundings} outer
 */
export function isTransparentField(sight, outer) {
  const { rect, placed, faded } = sight;
  if (!rect || !placed || !faded || !outer.sight?.shown) return false;
  return rect.width > 4 && rect.height > 4 && sight.style.visibility === "visible";
}

/**
 * @param {Element} element
 * @param {string} tag
 */
function isOneOfSeveral(element, tag) {
  if (tag === "td" || tag === "tr") {
    const cell = tag === "td" ? element : element.lastElementChild;
    // In a calendar it is the cell that is picked.
    const isDay = cell?.matches("[role=gridcell], [data-date], [data-day]") && cell.textContent.trim().length <= 2;
    if (tag === "td" || isDay || cell?.localName === "th") return tag === "td" && !!isDay;
  }
  const twin = element.nextElementSibling ?? element.previousElementSibling;
  if (twin?.localName !== tag) return false;
  return tag === "li" || tag === "tr" || (element.classList.length > 0 && twin.classList[0] === element.classList[0]);
}
