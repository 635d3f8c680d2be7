// Whether a person could see an element, scrolling if need be. One rule, applied from the root down.

import { wheelListeners } from "./census.js";
import { isCutAway, isScaledAway, isUnpainted } from "./disguises.js";
import { forEachChild, parentOf, perTask } from "./dom.js";
import { Kind } from "./kinds.js";
import { isBuried, isLegible } from "./legibility.js";
import { markupOf } from "./markup.js";
import { appearsOnScrolling } from "./reveals.js";

/**
 * The part of the plane that can be brought into view, the element that limits it, and whether anything is cut off.
 * @typedef {{left: number, top: number, right: number, bottom: number, clipper: Element | null, cuts: boolean}} Bounds
 */

/**
 * What the styles of a box say, wherever it is.
 * @typedef {object} BoxStyle
 * @property {string} position
 * @property {string} overflow
 * @property {boolean} isFaint
 * @property {boolean} isUnpainted
 * @property {boolean} isCutAway
 * @property {boolean} isSunk
 * @property {boolean} isLifted
 */

/** @import {Markup} from "./markup.js" */

/** How an element looks. */
export class Sight {
  /** @type {CSSStyleDeclaration | null} */
  #style = null;
  display = "";
  /** False for most inline elements. */
  isBox = false;
  /** @type {DOMRect | null} Measuring costs more than all else, so a box is measured only if it may be out of reach. */
  rect = null;
  /** Whether its own box and text are drawn. Its descendants may differ either way. */
  shown = true;
  fixed = false;
  scrolls = false;
  /** Whether it has left its place in the flow, and so may lie over something. */
  lifted = false;
  /** @type {Bounds} For its descendants. */
  bounds;

  /**
   * @param {Element} element
   * @param {Sight | null} parent
   * @param {Kind} kind
   * @param {string} [pseudo] to look at its `::before` or `::after`
   */
  constructor(element, parent, kind, pseudo) {
    if (pseudo) this.#style = getComputedStyle(element, pseudo);
    this.element = element;
    this.parent = parent;
    this.kind = kind;
    /** Whether it lies within its bounds. */
    this.placed = parent?.placed ?? true;
    /** Whether it or an ancestor is transparent. */
    this.faded = parent?.faded ?? false;
    /** Whether it or an ancestor is hidden only until it is scrolled to. */
    this.veiled = parent?.veiled ?? false;
    /** Whether some of its text may lie above or below its bounds. */
    this.cramped = parent?.cramped ?? false;
    /** Whether each box in it is to be measured. */
    this.exacting = parent?.exacting ?? true;
    this.bounds = parent?.bounds ?? documentBounds(element);
  }

  get style() {
    this.#style ??= getComputedStyle(this.element);
    return this.#style;
  }
}

const FAINTEST_OPACITY = 0.06;
/** No text can be read through a narrower opening. */
const NARROWEST_OPENING_PX = 6;
const FAR_INDENT_PX = -500;
const DRAWN = { visibilityProperty: true, opacityProperty: true };
/** A title that ends in an ellipsis is given whole. */
const LONGEST_CLAMPED_TEXT = 300;
const NOWHERE = { left: 0, top: 0, right: -1, bottom: -1, cuts: true };

/** @returns {Bounds} */
function viewportBounds() {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight, clipper: null, cuts: true };
}

const documentBounds = perTask((/** @type {Element} */ root) => {
  const styles = [root, document.body ?? root].map((element) => getComputedStyle(element));
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? root;
  const left = styles[1]?.direction === "rtl" ? innerWidth - scrollWidth - scrollX : -scrollX;
  // Pages lock scrolling on both axes while a dialog is open. On one alone, it hides what lies to the side.
  const noSideways = styles.some((style) => /hidden|clip/.test(style.overflowX) && style.overflowY !== style.overflowX);
  const across = noSideways ? { left: 0, right: innerWidth } : { left, right: left + scrollWidth };
  const cuts = noSideways && scrollWidth > innerWidth;
  return { ...across, top: -scrollY, bottom: Math.max(scrollHeight - scrollY, innerHeight), clipper: null, cuts };
});

/**
 * How an element looks, given how its parent does. Null if nothing in it can be drawn.
 * @param {Element} element
 * @param {Markup} markup
 * @param {Sight | null} parent
 * @param {Kind | null} family the kind of its parent, if others may answer for it
 * @returns {Sight | null}
 */
export function look(element, markup, parent, family) {
  const kind = family ? family.child(element, markup) : new Kind();
  if (kind.display === "none") return null;
  const drawn = kind.plainDisplay === "inline" || element.checkVisibility(DRAWN);
  const sight = new Sight(element, parent, kind);
  if (drawn && kind.plainDisplay && looksPlain(sight)) return sight;
  const { bounds, faded, placed } = sight;
  kind.display ??= sight.style.display;
  const { display } = kind;
  sight.display = display;
  if (!drawn && display !== "contents" && (display === "none" || !element.checkVisibility())) return null;
  const flows = display === "inline" || display === "contents";
  if (!flows || kind.boxStyle || markup.hasStyle || mayBeDisguised(sight.style)) place(markup, sight, flows);
  if (!drawn && flows && Number(sight.style.opacity) === 0 && !sight.veiled) sight.faded = true;
  const isHidden = !drawn && sight.style.visibility !== "visible";
  if (isHidden && parent?.shown) sight.veiled = isVeiled(markup, sight, parent);
  sight.shown = sight.placed && !sight.faded && (!isHidden || sight.veiled);
  if (placed && !sight.placed) kind.staysPut = false;
  const isOrdinary = drawn && sight.shown && !sight.veiled && !sight.lifted && !(flows && sight.isBox);
  if (isOrdinary && !faded && sight.bounds === bounds) kind.plainDisplay = display;
  return sight;
}

/**
 * Fills in the sight of one of a plain kind without reading any style, unless its box gives cause for doubt.
 * @param {Sight} sight
 */
function looksPlain(sight) {
  sight.display = sight.kind.plainDisplay;
  sight.isBox = sight.display !== "inline";
  if (sight.isBox && (sight.exacting || !sight.kind.staysPut)) {
    const rect = sight.element.getBoundingClientRect();
    if (!isRoomy(rect) || !overlaps(rect, sight.bounds)) return false;
    sight.placed = true;
    noteRect(sight, rect);
  }
  sight.shown = sight.placed && !sight.faded;
  return true;
}

/** @param {DOMRect} rect */
function isRoomy(rect) {
  return rect.width >= NARROWEST_OPENING_PX && rect.height >= NARROWEST_OPENING_PX;
}

/**
 * @param {Sight} sight
 * @param {DOMRect} rect
 */
function noteRect(sight, rect) {
  const { bounds } = sight;
  sight.rect = rect;
  if (sight.placed && isRoomy(rect)) sight.kind.staysPut ??= true;
  sight.cramped = sticksOut(rect, bounds);
  sight.exacting = bounds.cuts || !sight.placed || rect.left < bounds.left - 1 || rect.top < bounds.top - 1;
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
 * Whether an inline element needs measuring.
 * @param {CSSStyleDeclaration} style
 */
function mayBeDisguised(style) {
  if (style.opacity !== "1" || style.position !== "static") return true;
  return style.clipPath !== "none" || style.filter !== "none" || style.maskImage !== "none";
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
  const { element, kind } = sight;
  if (sight.display === "contents") return;
  const rect = element.getBoundingClientRect();
  kind.boxStyle ??= boxStyleOf(sight, flows);
  const { position, overflow, isFaint, isUnpainted, isCutAway, isSunk, isLifted } = kind.boxStyle;
  sight.isBox = true;
  sight.lifted = isLifted;
  if (position === "fixed" || position === "absolute") leaveFlow(element, sight, position);
  if (isFaint) {
    if (!sight.faded && appearsOnScrolling(element, markup, sight.style)) sight.veiled = true;
    else sight.faded = true;
  }
  if (isUnpainted || (isSunk && isBuried(sight, rect))) sight.faded = true;
  if (isCutAway || isScaledAway(element, rect)) sight.bounds = { ...NOWHERE, clipper: null };
  sight.placed = isWithinReach(rect, sight);
  noteRect(sight, rect);
  if (overflow === "visible" || element === document.documentElement) return;
  // The body's overflow applies to the viewport, unless the root has its own.
  if (element === document.body && getComputedStyle(document.documentElement).overflow === "visible") return;
  clip(element, sight, rect, overflow);
  sight.exacting ||= sight.bounds.cuts;
}

/**
 * @param {Sight} sight
 * @param {boolean} flows
 * @returns {BoxStyle}
 */
function boxStyleOf(sight, flows) {
  const { style } = sight;
  const { position } = style;
  const isSunk = position !== "static" && Number(style.zIndex) < 0;
  const isPulledUp = position === "relative" && !flows && (style.top[0] === "-" || style.marginTop[0] === "-");
  return {
    position,
    overflow: flows ? "visible" : style.overflow,
    isFaint: Number(style.opacity) < FAINTEST_OPACITY,
    isUnpainted: isUnpainted(sight),
    isCutAway: isCutAway(style, position),
    isSunk,
    isLifted: position === "absolute" || isPulledUp || isSunk,
  };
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
  const { bounds } = sight;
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
    next.left = rect.left - scrolled - (spare && sight.style.direction === "rtl" ? spare : 0);
    next.right = rect.right - scrolled + spare;
  } else if (across !== "visible") {
    next.left = Math.max(bounds.left, rect.left);
    next.right = Math.min(bounds.right, rect.right);
    next.cuts ||= across === "clip" || element.scrollWidth > rect.width + 1;
  }
  if (canScroll(element, down)) {
    const spare = element.scrollHeight - element.clientHeight;
    const scrolled = spare && element.scrollTop;
    next.top = rect.top - scrolled - (spare && sight.style.flexDirection === "column-reverse" ? spare : 0);
    next.bottom = rect.bottom - scrolled + spare;
    sight.scrolls = spare > 8;
  } else if (down !== "visible") {
    next.top = Math.max(bounds.top, rect.top);
    next.bottom = Math.min(bounds.bottom, rect.bottom);
    const overflows = element.scrollHeight > rect.height + NARROWEST_OPENING_PX;
    next.cuts ||= down === "clip" || overflows;
    const isTitle = () => sight.style.webkitLineClamp !== "none" && element.textContent.length <= LONGEST_CLAMPED_TEXT;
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
  if (!sight.shown || sight.kind.isLegible) return sight.shown;
  const { element, style, isBox } = sight;
  if (element instanceof HTMLDetailsElement && !element.open) return false;
  if (isBox && (isIndentedAway(style.textIndent) || style.contentVisibility === "hidden")) return false;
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
