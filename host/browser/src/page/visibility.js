// Whether a person could see an element, scrolling if need be. One rule, applied from the root down.

import { wheelListeners } from "./census.js";
import { isCutAway, isUnpainted } from "./disguises.js";
import { forEachChild, parentOf, perTask } from "./dom.js";
import { isBuried, isLegible } from "./legibility.js";
import { markupOf } from "./markup.js";
import { appearsOnScrolling } from "./reveals.js";

/**
 * The part of the plane that can be brought into view, and the element that limits it.
 * @typedef {{left: number, top: number, right: number, bottom: number, clipper: Element | null}} Bounds
 */

/** @import {Kind} from "./kinds.js" */
/** @import {Backdrop} from "./legibility.js" */
/** @import {Markup} from "./markup.js" */

/** How an element looks. */
export class Sight {
  /** @type {CSSStyleDeclaration | null} */
  #style = null;
  display = "";
  /** @type {DOMRect | null} Most inline elements are not measured: that would double the cost of a page. */
  rect = null;
  /** Whether its own box and text are drawn. Its descendants may differ either way. */
  shown = true;
  fixed = false;
  scrolls = false;
  /** @type {Backdrop | null | undefined} Once it has been worked out. */
  backdrop = undefined;
  /** Whether it lies within its bounds. */
  placed = true;
  /** Whether it or an ancestor is transparent. */
  faded = false;
  /** Whether it or an ancestor is hidden only until it is scrolled to. */
  veiled = false;
  /** Whether some of its text may lie above or below its bounds. */
  cramped = false;
  /** @type {Bounds} For its descendants. */
  bounds;

  /**
   * @param {Element} element
   * @param {Sight | null} parent
   * @param {string} [pseudo] to look at its `::before` or `::after`
   */
  constructor(element, parent, pseudo) {
    if (pseudo) this.#style = getComputedStyle(element, pseudo);
    this.element = element;
    this.parent = parent;
    this.placed = parent?.placed ?? true;
    this.faded = parent?.faded ?? false;
    this.veiled = parent?.veiled ?? false;
    this.cramped = parent?.cramped ?? false;
    this.bounds = parent?.bounds ?? documentBounds(element);
  }

  get style() {
    this.#style ??= getComputedStyle(this.element);
    return this.#style;
  }
}

const FAINTEST_OPACITY = 0.06;
export const LONGEST_UNCHECKED_TEXT = 30;
/** No text can be read through a narrower opening. */
const NARROWEST_OPENING_PX = 6;
const FAR_INDENT_PX = -500;
const DRAWN = { visibilityProperty: true, opacityProperty: true };
/** A title that ends in an ellipsis is given whole. */
const LONGEST_CLAMPED_TEXT = 300;
const NOWHERE = { left: 0, top: 0, right: -1, bottom: -1 };

/** @returns {Bounds} */
function viewportBounds() {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight, clipper: null };
}

const documentBounds = perTask((/** @type {Element} */ root) => {
  const styles = [root, document.body ?? root].map((element) => getComputedStyle(element));
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? root;
  const left = styles[1]?.direction === "rtl" ? innerWidth - scrollWidth - scrollX : -scrollX;
  // Pages lock scrolling on both axes while a dialog is open. On one alone, it hides what lies to the side.
  const noSideways = styles.some((style) => /hidden|clip/.test(style.overflowX) && style.overflowY !== style.overflowX);
  const across = noSideways ? { left: 0, right: innerWidth } : { left, right: left + scrollWidth };
  return { ...across, top: -scrollY, bottom: Math.max(scrollHeight - scrollY, innerHeight), clipper: null };
});

/**
 * How an element looks, given how its parent does. Null if nothing in it can be drawn.
 * @param {Element} element
 * @param {Markup} markup
 * @param {Sight | null} parent
 * @param {Kind | null} kind of the elements that may answer for it
 * @returns {Sight | null}
 */
export function look(element, markup, parent, kind) {
  const sight = new Sight(element, parent);
  const drawn = element.checkVisibility(DRAWN);
  if (drawn && kind && looksPlain(sight, kind.plainDisplay.settled)) return sight;
  const { style, bounds, faded } = sight;
  const display = style.display;
  sight.display = display;
  if (!drawn && display !== "contents" && (display === "none" || !element.checkVisibility())) return null;
  const flows = display === "inline" || display === "contents";
  if (!flows || mayBeDisguised(element, markup, style)) place(markup, sight, flows);
  if (!drawn && flows && Number(style.opacity) === 0 && !sight.veiled) sight.faded = true;
  const isHidden = !drawn && style.visibility !== "visible";
  if (isHidden && parent?.shown) sight.veiled = isVeiled(markup, sight, parent);
  sight.shown = sight.placed && !sight.faded && (!isHidden || sight.veiled);
  const isPlain = sight.bounds === bounds && sight.faded === faded && !(flows && sight.rect);
  if (drawn) kind?.plainDisplay.note(isPlain ? display : "");
  return sight;
}

/**
 * Fills in a sight without reading any style, unless its box gives cause for doubt.
 * @param {Sight} sight
 * @param {string} display its kind's, or "" if that cannot be relied on
 */
function looksPlain(sight, display) {
  if (!display) return false;
  if (display !== "inline") {
    const rect = sight.element.getBoundingClientRect();
    if (Math.min(rect.width, rect.height) < NARROWEST_OPENING_PX || !overlaps(rect, sight.bounds)) return false;
    sight.rect = rect;
    sight.placed = true;
    sight.cramped = sticksOut(rect, sight.bounds);
  }
  sight.display = display;
  sight.shown = sight.placed && !sight.faded;
  return true;
}

/**
 * @param {Markup} markup
 * @param {Sight} sight of an element whose `visibility` hides it
 * @param {Sight} parent
 */
function isVeiled(markup, { element, style }, parent) {
  const inherits = parent.veiled && parent.style.visibility !== "visible";
  return inherits || appearsOnScrolling(element, markup, style);
}

/**
 * Whether an inline element needs measuring. There are too many to ask each, so one speaks for the rest of its class,
 * unless they hold enough text to smuggle something.
 * @param {Element} element
 * @param {Markup} markup
 * @param {CSSStyleDeclaration} style
 */
function mayBeDisguised(element, markup, style) {
  if (markup.hasStyle) return true;
  const first = element.firstChild;
  if (markup.isPlainInline && !(first instanceof Text && first.length > LONGEST_UNCHECKED_TEXT)) return false;
  if (style.opacity !== "1" || style.position !== "static") return true;
  if (style.clipPath !== "none" || style.filter !== "none" || style.maskImage !== "none") return true;
  markup.isPlainInline = true;
  return false;
}

/**
 * A section that is drawn only when scrolled to has a stand-in's height until then, so the page ends further down.
 * @param {DOMRect} rect
 * @param {Sight} sight
 */
export function isWithinReach(rect, sight) {
  if (overlaps(rect, sight.bounds)) return true;
  if (rect.bottom <= sight.bounds.bottom || sight.fixed) return false;
  for (let outer = sight.parent; outer && outer.element !== sight.bounds.clipper; outer = outer.parent) {
    if (outer.fixed) break;
    if (outer.style.contentVisibility !== "auto") continue;
    sight.bounds = { ...sight.bounds, bottom: Number.POSITIVE_INFINITY };
    return overlaps(rect, sight.bounds);
  }
  return false;
}

/**
 * @param {DOMRect} rect
 * @param {Bounds} bounds
 */
function sticksOut(rect, { top, bottom, clipper }) {
  return clipper !== null && (rect.top < top - NARROWEST_OPENING_PX || rect.bottom > bottom + NARROWEST_OPENING_PX);
}

/**
 * Measures an element, and works out the bounds of what is inside it.
 * @param {Markup} markup
 * @param {Sight} sight
 * @param {boolean} flows
 */
function place(markup, sight, flows) {
  const { element, style } = sight;
  if (sight.display === "contents") return;
  const rect = element.getBoundingClientRect();
  const position = style.position;
  sight.rect = rect;
  if (position === "fixed" || position === "absolute") leaveFlow(element, sight, position);
  if (Number(style.opacity) < FAINTEST_OPACITY) {
    if (!sight.faded && appearsOnScrolling(element, markup, style)) sight.veiled = true;
    else sight.faded = true;
  }
  if (isUnpainted(sight)) sight.faded = true;
  if (position !== "static" && Number(style.zIndex) < 0 && isBuried(sight, rect)) sight.faded = true;
  if (isCutAway(sight, rect, position)) sight.bounds = { ...NOWHERE, clipper: null };
  sight.placed = isWithinReach(rect, sight);
  sight.cramped = sticksOut(rect, sight.bounds);
  const overflow = flows ? "visible" : style.overflow;
  if (overflow === "visible" || element === document.documentElement) return;
  // The body's overflow applies to the viewport, unless the root has its own.
  if (element === document.body && getComputedStyle(document.documentElement).overflow === "visible") return;
  clip(element, sight, rect, overflow);
}

/**
 * A positioned box escapes the clipping of the ancestors below its containing block.
 * @param {Element} element
 * @param {Sight} sight
 * @param {string} position
 */
function leaveFlow(element, sight, position) {
  const { clipper } = sight.bounds;
  if (element.matches(":modal, :popover-open")) {
    sight.faded = false;
    sight.fixed = position === "fixed";
    sight.bounds = sight.fixed ? viewportBounds() : documentBounds(document.documentElement);
  } else if (element instanceof HTMLElement) {
    const container = element.offsetParent;
    sight.fixed = position === "fixed" && !container;
    if (sight.fixed && isSlidByScript(element)) sight.bounds = boundsOfSlider(element);
    else if (sight.fixed) sight.bounds = viewportBounds();
    else if (clipper && container && container !== clipper && container.contains(clipper)) {
      sight.bounds = sightOf(container)?.bounds ?? sight.bounds;
    }
  }
}

/**
 * @param {Element} element
 * @param {Sight} sight
 * @param {DOMRect} rect
 * @param {string} overflow
 */
function clip(element, sight, rect, overflow) {
  const { style, bounds } = sight;
  const [across = "", down = across] = overflow.split(" ");
  if (
    (rect.width < NARROWEST_OPENING_PX && across !== "visible") ||
    (rect.height < NARROWEST_OPENING_PX && down !== "visible")
  )
    sight.placed = false;
  if (!sight.placed) {
    sight.bounds = { ...NOWHERE, clipper: element };
    return;
  }
  const slider = down === "hidden" && rect.height >= innerHeight - 1 ? element.firstElementChild : null;
  if (slider && isSlidByScript(slider)) {
    sight.bounds = boundsOfSlider(slider);
    return;
  }
  const next = { ...bounds, clipper: element };
  // Reversed layouts scroll backwards from zero.
  if (canScroll(element, across)) {
    const spare = element.scrollWidth - element.clientWidth;
    const scrolled = spare && element.scrollLeft;
    next.left = rect.left - scrolled - (spare && style.direction === "rtl" ? spare : 0);
    next.right = rect.right - scrolled + spare;
  } else if (across !== "visible") {
    next.left = Math.max(bounds.left, rect.left);
    next.right = Math.min(bounds.right, rect.right);
  }
  if (canScroll(element, down)) {
    const spare = element.scrollHeight - element.clientHeight;
    const scrolled = spare && element.scrollTop;
    next.top = rect.top - scrolled - (spare && style.flexDirection === "column-reverse" ? spare : 0);
    next.bottom = rect.bottom - scrolled + spare;
    sight.scrolls = spare > 8;
  } else if (down !== "visible") {
    next.top = Math.max(bounds.top, rect.top);
    next.bottom = Math.min(bounds.bottom, rect.bottom);
    const overflows = element.scrollHeight > rect.height + NARROWEST_OPENING_PX;
    const isTitle = () => style.webkitLineClamp !== "none" && element.textContent.length <= LONGEST_CLAMPED_TEXT;
    sight.cramped ||= overflows && !isTitle();
  }
  sight.bounds = next;
}

/**
 * Whether it holds a page that scrolls by moving it with a transform.
 * @param {Element} element
 */
export function isSlidByScript(element) {
  if (element.scrollHeight < innerHeight * 1.2 || element.clientWidth < innerWidth * 0.9) return false;
  return getComputedStyle(element).transform !== "none";
}

/**
 * @param {Element} slider
 * @returns {Bounds}
 */
function boundsOfSlider(slider) {
  const { top } = slider.getBoundingClientRect();
  return { ...viewportBounds(), top: Math.min(top, 0), bottom: top + slider.scrollHeight };
}

/**
 * @param {Element} element
 * @param {string} overflow
 */
export function canScroll(element, overflow) {
  return overflow === "auto" || overflow === "scroll" || (overflow === "hidden" && wheelListeners.has(element));
}

/**
 * @param {DOMRect} rect
 * @param {Bounds} bounds
 */
function overlaps(rect, { left, top, right, bottom }) {
  if (right < left || bottom < top) return false;
  // An empty box can still have content that overflows it.
  const across = rect.width ? rect.right > left && rect.left < right : rect.left >= left && rect.left <= right;
  return across && (rect.height ? rect.bottom > top && rect.top < bottom : rect.top >= top && rect.top <= bottom);
}

/** @param {string} indent */
function isIndentedAway(indent) {
  const size = Number.parseFloat(indent);
  return size < FAR_INDENT_PX || (Math.abs(size) >= 100 && indent.endsWith("%"));
}

/**
 * Whether the text directly inside an element can be seen.
 * @param {Sight} sight
 */
export function showsText(sight) {
  const { element, shown, style, rect } = sight;
  if (!shown || (element instanceof HTMLDetailsElement && !element.open)) return false;
  if (rect && (isIndentedAway(style.textIndent) || style.contentVisibility === "hidden")) return false;
  return isLegible(sight);
}

/**
 * Whether a `::before` or `::after` is drawn where its text can be read.
 * @param {Sight} sight
 */
export function showsGenerated(sight) {
  const { display, visibility, opacity, transform, clip, clipPath } = sight.style;
  const isDrawn = display !== "none" && visibility === "visible" && Number(opacity) >= FAINTEST_OPACITY;
  return isDrawn && !transform.startsWith("matrix(0,") && clip === "auto" && clipPath === "none" && isLegible(sight);
}

/** @type {(element: Element) => Sight | null} */
export const sightOf = perTask((/** @type {Element} */ element) => {
  const parent = parentOf(element);
  const outer = parent && sightOf(parent);
  return parent && !outer ? null : look(element, markupOf(element), outer, null);
});

/**
 * @param {Element} element
 * @returns {boolean}
 */
export function isVisible(element) {
  const sight = sightOf(element);
  if (!sight?.shown) return false;
  const rect = sight.rect ?? element.getBoundingClientRect();
  if (rect.width > 0 && rect.height > 0) return true;
  let any = false;
  forEachChild(element, (child) => {
    any ||= child instanceof Element ? isVisible(child) : sight.display === "contents" && isWording(child);
  });
  return any;
}

/**
 * @param {Node} node
 * @returns {node is Text}
 */
export function isWording(node) {
  return node instanceof Text && /\S/.test(node.data);
}
