// One walk over what is drawn. It writes the list that `Page::parse` reads, and leaves the decisions to the host.

import { findCaptchas } from "./captchas.js";
import { frameNames, pointerListeners } from "./census.js";
import { clueTo, describeControl, OPERABLE_ROLES } from "./controls.js";
import { elementAt, elementOf, forEachChild, keyOf, lineageOf, parentOf, tidy } from "./dom.js";
import { imageAddress } from "./images.js";
import { Kind } from "./kinds.js";
import { colourBehind, setCanvas } from "./legibility.js";
import { altOf, ariaLabelOf, implicitRoleOf, isEditingHost, labelOf, labelsOf, roleOf } from "./names.js";
import { isVisible, isWithinReach, LONGEST_UNCHECKED_TEXT, look, showsText, sightOf } from "./visibility.js";

/** @import {Control} from "./controls.js" */
/** @import {Colour} from "./legibility.js" */
/** @import {Sight} from "./visibility.js" */

/**
 * See `Element` in the perception crate.
 * @typedef {object} Entry
 * @property {string} tag
 * @property {string} [display]
 * @property {boolean} [preformatted]
 * @property {string} [role]
 * @property {string} [label]
 * @property {number} [level]
 * @property {number} [colspan]
 * @property {number} [rowspan]
 * @property {number} [start]
 * @property {string} [href]
 * @property {string} [src]
 * @property {string} [hints]
 * @property {string} [frame]
 * @property {number[]} [behind]
 * @property {number[]} [rect]
 * @property {boolean} [overlay]
 * @property {boolean} [caption]
 * @property {boolean} [error]
 * @property {Control} [control]
 */

/**
 * What an element's ancestors hand down.
 * @typedef {object} Surroundings
 * @property {Sight | null} sight
 * @property {Kind} kind
 * @property {Kind | null} alike Its kind, if others may answer for it.
 * @property {boolean} operable Inside something that is operated as a whole.
 * @property {boolean} pointer
 * @property {boolean} delegates Inside an element that may be listening on behalf of its rows.
 * @property {boolean} inert
 * @property {boolean} preformatted
 * @property {number} depth
 */

/** @typedef {{content: boolean, ignoredTags: string[], roots: number[] | null, wakeFrames: boolean, behind: Colour | null}} Request */

/** The HTML parser nests no deeper than 512; only script can. */
const MOST_DEPTH = 1000;
const MOST_ENTRIES = 4_000_000;
const LAZY_FRAME_PATIENCE_MS = 3000;
/** A transparent field holds a code or a choice that the page draws itself. More would be hidden text. */
const LONGEST_UNSEEN_VALUE = 24;
const SMALLEST_FIGURE_PX = 24;

/** @param {string} names */
const tagSet = (names) => new Set(names.split(" "));
const NEVER_DRAWN = tagSet("head script style template noscript title desc metadata defs symbol datalist");
const OPAQUE = tagSet("input select textarea iframe frame video audio canvas img progress meter embed");
const FIELDS = tagSet("input select textarea");
const CELLS = tagSet("td th");
const PICTURES = tagSet("img svg canvas video");
const MAY_BE_OPERABLE = tagSet("a button input select textarea summary");
const MEANINGFUL_INLINE = tagSet("a b strong i em code kbd samp tt s del strike ins sub sup q br math time");
const ERROR_CLASS =
  /^(invalid-feedback|alert-danger|((form|field|alert|flash)[-_]*)?errors?[-_]*(note|list|message|msg|text|summary)?)$/i;

/** @type {Element[]} */
let previouslyListed = [];

class Collector {
  /** @param {Request} request */
  constructor(request) {
    this.content = request.content;
    this.ignored = new Set(request.ignoredTags);
    /** @type {(Entry | string | 0)[]} */
    this.entries = [];
    /** @type {Set<Element>} */
    this.listed = new Set();
    this.words = 0;
    /** @type {HTMLIFrameElement[]} */
    this.dormantFrames = [];
    this.errors = new Set(request.content ? [] : errorMessages());
  }

  /**
   * @param {Element} element
   * @param {Surroundings} outer
   */
  visit(element, outer) {
    const tag = element.localName;
    if (NEVER_DRAWN.has(tag) || this.ignored.has(tag) || this.listed.has(element)) return;
    if (outer.depth > MOST_DEPTH) throw `the page nests elements more than ${MOST_DEPTH} deep`;
    if (this.entries.length > MOST_ENTRIES) throw `the page has more than ${MOST_ENTRIES / 2} nodes`;
    const attributes = element.getAttributeNames();
    const kind = outer.kind.child(element, tag, attributes);
    const alike = attributes.includes("id") ? null : kind;
    const sight = look(element, outer.sight, alike);
    if (!sight) return;
    const inner = { ...outer, sight, kind, alike, depth: outer.depth + 1 };
    if (sight.rect) inner.inert = attributes.includes("inert") || (outer.inert && !element.matches(":modal"));
    const shown = sight.shown || (FIELDS.has(tag) && isTransparentField(sight, outer));
    const entry = shown
      ? this.describe(element, tag, attributes, sight, inner)
      : sight.rect
        ? { tag: CELLS.has(tag) ? tag : "div" }
        : null;
    if (entry) this.entries.push(entry);
    const [entriesBefore, wordsBefore] = [this.entries.length, this.words];
    if (shown && element instanceof HTMLLabelElement && entry) this.listLabelled(element, entry, inner);
    if (shown && element instanceof HTMLImageElement && element.useMap) this.listAreas(element);
    if (entry?.frame && isDormant(element)) this.dormantFrames.push(element);
    if (!OPAQUE.has(tag) && !entry?.frame) this.visitChildren(element, sight, inner);
    if (!entry) return;
    if (entry.control && this.words === wordsBefore && !entry.label && !this.content)
      entry.control.clue = clueTo(element);
    // A cell that is not shown still takes up its column.
    if (!shown && this.entries.length === entriesBefore && !(CELLS.has(tag) && outer.sight?.shown)) this.entries.pop();
    else this.entries.push(0);
  }

  /**
   * @param {Element} element
   * @param {Sight} sight
   * @param {Surroundings} inner
   */
  visitChildren(element, sight, inner) {
    /** @type {boolean | undefined} */
    let legible;
    forEachChild(element, (child) => {
      if (child instanceof Element) return this.visit(child, inner);
      if (!(child instanceof Text)) return;
      const text = child.data;
      if (!/\S/.test(text)) {
        if (sight.shown) this.entries.push(inner.preformatted ? text : " ");
        return;
      }
      const answers = inner.alike?.legibility;
      if (!(sight.shown && text.length <= LONGEST_UNCHECKED_TEXT && answers?.settled)) {
        if (legible === undefined) {
          legible = showsText(sight);
          if (sight.shown) answers?.note(legible ? "legible" : "");
        }
        if (!legible) return;
      }
      if (/[\p{L}\p{N}]/u.test(text)) this.words++;
      const keepsSpace = /\S\s*\n\s*\S/.test(text) && sight.style.whiteSpaceCollapse !== "collapse";
      if (keepsSpace && !inner.preformatted) {
        this.entries.push({ tag: "span", display: "inline", preformatted: true }, text.toWellFormed(), 0);
      } else this.entries.push(text.toWellFormed());
    });
  }

  /**
   * @param {Element} element
   * @param {string} tag
   * @param {string[]} attributes their names
   * @param {Sight} sight
   * @param {Surroundings} inner
   * @returns {Entry | null} null for an inline wrapper that means nothing
   */
  describe(element, tag, attributes, sight, inner) {
    const role = attributes.includes("role") ? roleOf(element) : "";
    const control = this.content ? this.fieldIn(element, tag) : this.controlIn(element, tag, role, sight, inner);
    const inline = sight.display === "inline" || sight.display === "contents";
    const frame = /^(i?frame|object|embed)$/.test(tag) ? frameNames.get(element) : undefined;
    const error = this.errors.size > 0 && this.errors.has(element);
    const matters = error || tag === "br" || tag === "label" || (this.content && MEANINGFUL_INLINE.has(tag));
    const boxed = PICTURES.has(tag) || OPAQUE.has(tag);
    const mayNumberLines = this.content && inner.preformatted && /line|gutter/.test(element.classList.value);
    if (inline && !control && !role && !matters && !boxed && !frame && !mayNumberLines) return null;

    /** @type {Entry} */
    const entry = { tag };
    if (inline ? boxed && !frame : sight.display.startsWith("inline") || sight.display === "math") {
      entry.display = "inline-box";
    } else if (inline && !frame) entry.display = "inline";
    if (role) entry.role = tidy(role);
    if (error) entry.error = true;
    const rect = sight.rect ?? (control || boxed || frame ? element.getBoundingClientRect() : null);
    if (rect && !sight.rect && !isWithinReach(rect, sight)) sight.shown = false;
    if (!sight.shown && !FIELDS.has(tag)) return null;
    if (frame && rect && rect.width > 2 && rect.height > 2)
      Object.assign(entry, { frame, behind: colourBehind(sight) });
    if (rect && (!this.content || boxed)) entry.rect = [rect.left, rect.top, rect.width, rect.height].map(toInteger);
    if (control) {
      entry.control = control;
      if (!sight.shown && control.value) control.value = tidy(control.value, LONGEST_UNSEEN_VALUE);
      this.listed.add(element);
      if (inner.inert) control.states = [...(control.states ?? []), "disabled"];
    }
    if (control || role || boxed || frame || tag === "dialog") entry.label = labelFor(element, tag) || undefined;
    if (sight.rect && (sight.fixed || role || tag === "dialog") && isOverlay(element, sight, role))
      entry.overlay = true;
    if (tag === "pre" || tag === "xmp" || tag === "listing") entry.preformatted = inner.preformatted = true;
    else if (this.content && !inline && !inner.preformatted && sight.style.whiteSpace === "pre")
      entry.preformatted = inner.preformatted = true;
    addStructure(element, entry);
    if (this.content) addAddresses(element, entry);
    return entry;
  }

  /**
   * @param {Element} element
   * @param {string} tag
   */
  fieldIn(element, tag) {
    return FIELDS.has(tag) ? describeControl(element, implicitRoleOf(element)) : undefined;
  }

  /**
   * @param {Element} element
   * @param {string} tag
   * @param {string} explicitRole
   * @param {Sight} sight
   * @param {Surroundings} inner
   * @returns {Control | undefined}
   */
  controlIn(element, tag, explicitRole, sight, inner) {
    const native = MAY_BE_OPERABLE.has(tag) || (sight.rect && isEditingHost(element)) ? implicitRoleOf(element) : "";
    const role = OPERABLE_ROLES.has(explicitRole) ? explicitRole : native;
    if (role) {
      inner.operable = true;
      return describeControl(element, role);
    }
    if ((inner.operable && !pointerListeners.has(element)) || tag === "html" || tag === "body") return undefined;
    if (element instanceof HTMLLabelElement && element.control) {
      inner.operable = true;
      return undefined;
    }
    const cursors = inner.alike?.cursor;
    const hasPointer = /pointer|grab|move/.test(
      cursors?.settled || (cursors?.note(sight.style.cursor) ?? sight.style.cursor),
    );
    const pointer = hasPointer && !inner.pointer;
    const hasListener = pointerListeners.has(element);
    const listens = hasListener || (inner.delegates && !inner.pointer && isOneOfSeveral(element, tag));
    const draggable = sight.rect !== null && element.getAttribute("draggable") === "true";
    inner.pointer = hasPointer;
    inner.delegates = hasListener || (inner.delegates && !listens && /^(table|tbody|tr|ul|ol)$/.test(tag));
    if (pointer || listens || draggable || sight.scrolls) {
      return { ...describeControl(element, ""), pointer, listens, draggable, scrolls: sight.scrolls };
    }
    if (hasPointer || !(PICTURES.has(tag) || tag === "audio")) return undefined;
    const { width, height } = element.getBoundingClientRect();
    const isFigure = Math.min(width, height) >= SMALLEST_FIGURE_PX && (tag !== "svg" || labelFor(element, tag));
    return isFigure ? describeControl(element, "img") : undefined;
  }

  /**
   * Pages often hide a box and draw their own in its label, which then stands in for it.
   * @param {HTMLLabelElement} label
   * @param {Entry} entry
   * @param {Surroundings} inner
   */
  listLabelled(label, entry, inner) {
    const field = label.control;
    if (!field || this.content) return;
    const standsIn = field instanceof HTMLInputElement && /^(checkbox|radio|file)$/.test(field.type);
    entry.caption = (standsIn || (FIELDS.has(field.localName) && isVisible(field))) && !ariaLabelOf(field);
    if (!standsIn || this.listed.has(field) || isVisible(field)) return;
    const control = describeControl(field, roleOf(field));
    if (inner.inert) control.states = [...(control.states ?? []), "disabled"];
    const { left, top, width, height } = label.getBoundingClientRect();
    const rect = [left, top, width, height].map(toInteger);
    this.listed.add(field);
    this.entries.push({ tag: "input", display: "inline-box", label: labelOf(field), rect, control }, 0);
  }

  /** @param {HTMLImageElement} image */
  listAreas(image) {
    const map = [...document.getElementsByTagName("map")].find(({ name }) => `#${name}` === image.useMap);
    for (const area of map?.querySelectorAll("area") ?? []) {
      if (!area.href && !pointerListeners.has(area)) continue;
      const control = this.content ? undefined : describeControl(area, "link");
      this.entries.push({ tag: "a", display: "inline-box", label: altOf(area), href: area.href, control }, 0);
    }
  }
}

/**
 * @param {Element} element
 * @returns {element is HTMLIFrameElement}
 */
function isDormant(element) {
  if (!(element instanceof HTMLIFrameElement) || element.loading !== "lazy") return false;
  return element.src.startsWith("http") && element.contentDocument?.URL === "about:blank";
}

/**
 * Loads the frames that were waiting to be scrolled to.
 * @param {HTMLIFrameElement[]} frames
 * @returns {Promise<null>}
 */
async function wake(frames) {
  const loads = frames.map((frame) => {
    frame.loading = "eager";
    return new Promise((done) => frame.addEventListener("load", done, { once: true }));
  });
  await Promise.race([Promise.all(loads), new Promise((done) => setTimeout(done, LAZY_FRAME_PATIENCE_MS))]);
  return null;
}

/** Many pages mark their error messages by class alone. */
function errorMessages() {
  const candidates = document.querySelectorAll("[class*=error i], .invalid-feedback, .alert-danger");
  return [...candidates].filter((element) => {
    const isMessage = [...element.classList].some((name) => ERROR_CLASS.test(name));
    return isMessage && !element.closest("pre, code, a") && !element.querySelector("input, select, textarea");
  });
}

/** @param {number} value */
function toInteger(value) {
  return Math.round(value) | 0;
}

/**
 * A real field is often laid, transparent, over a picture of one.
 * @param {Sight} sight
 * @param {Surroundings} outer
 */
function isTransparentField({ placed, faded, rect, style }, outer) {
  const large = rect !== null && rect.width > 4 && rect.height > 4;
  return large && placed && faded && outer.sight?.shown === true && style.visibility === "visible";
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

/**
 * @param {Element} element
 * @param {string} tag
 */
function labelFor(element, tag) {
  if (tag === "a") return ariaLabelOf(element);
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement) {
    return tidy(`${ariaLabelOf(element)} ${element.value} of ${element.max}`);
  }
  const named = labelsOf(element).length ? labelOf(element) : ariaLabelOf(element);
  return named || altOf(element) || (tag.endsWith("frame") ? tidy(element.getAttribute("title"), 100) : "");
}

/**
 * @param {Element} element
 * @param {Sight} sight
 * @param {string} role
 */
function isOverlay(element, { fixed, rect }, role) {
  if (role === "dialog" || role === "alertdialog" || element.matches("dialog, :popover-open")) return true;
  const [x, y] = [innerWidth / 2, innerHeight / 2];
  if (!fixed || !rect || rect.left > x || rect.right < x || rect.top > y || rect.bottom < y) return false;
  return lineageOf(elementAt(x, y)).includes(element);
}

/**
 * @param {Element} element
 * @param {Entry} entry
 */
function addStructure(element, entry) {
  if (element instanceof HTMLHeadingElement) entry.level = Number(entry.tag[1]);
  else if (entry.role === "heading") entry.level = Math.min(6, Math.max(1, Number(element.ariaLevel) | 0 || 2));
  else if (element instanceof HTMLOListElement) entry.start = element.start;
  else if (element instanceof HTMLLIElement) entry.start = irregularNumberOf(element);
  else if (element instanceof HTMLTableCellElement) {
    if (element.colSpan !== 1) entry.colspan = element.colSpan;
    if (element.rowSpan !== 1) entry.rowspan = element.rowSpan;
  }
}

/** @type {WeakMap<Element, number>} */
const countdowns = new WeakMap();

/**
 * An item's number, unless it is one more than the last. Items must be asked about in order.
 * @param {HTMLLIElement} item
 */
function irregularNumberOf(item) {
  const list = item.parentElement;
  const own = item.hasAttribute("value") ? item.value : undefined;
  if (!(list instanceof HTMLOListElement && list.reversed)) return own;
  const previous = item.previousElementSibling && countdowns.get(item.previousElementSibling);
  const number = own ?? (previous ? previous - 1 : list.hasAttribute("start") ? list.start : list.childElementCount);
  countdowns.set(item, number);
  return number;
}

/**
 * @param {Element} element
 * @param {Entry} entry
 */
function addAddresses(element, entry) {
  if (element instanceof HTMLAnchorElement) entry.href = element.href.toWellFormed() || undefined;
  else if (element instanceof HTMLImageElement) entry.src = imageAddress(element);
  if (entry.display !== "inline" || entry.tag === "code" || entry.tag === "span") {
    const hints = `${element.getAttribute("id") ?? ""} ${element.getAttribute("class") ?? ""}`;
    if (hints.length > 1) entry.hints = hints.toWellFormed();
  }
}

/**
 * The document as JSON. A string crosses the protocol several times faster than the values in it would.
 * Null if there were lazy frames to load first.
 * @param {Request} request
 */
export function collect(request) {
  setCanvas(request.behind);
  const collector = new Collector(request);
  const root = document.documentElement;
  const roots = new Set(request.roots?.map(elementOf) ?? (root ? [root] : []));
  for (const element of roots) {
    const parent = parentOf(element);
    if (lineageOf(parent).some((outer) => roots.has(outer))) continue;
    const sight = parent && sightOf(parent);
    const preformatted = parent?.closest("pre") != null;
    const outer = {
      sight,
      kind: new Kind(),
      alike: null,
      operable: false,
      pointer: false,
      delegates: false,
      inert: false,
      preformatted,
      depth: 0,
    };
    collector.entries.push({ tag: "div", preformatted: preformatted || undefined });
    if (sight || !parent) collector.visit(element, outer);
    collector.entries.push(0);
  }
  if (request.wakeFrames && collector.dormantFrames.length) return wake(collector.dormantFrames);
  const removed = request.content ? [] : previouslyListed.filter((element) => !element.isConnected).map(keyOf);
  if (!request.content) previouslyListed = [...collector.listed];
  const { scrollWidth = 0, scrollHeight = 0 } = document.scrollingElement ?? root ?? {};
  const viewport = {
    scroll_x: toInteger(scrollX),
    scroll_y: toInteger(scrollY),
    width: innerWidth,
    height: innerHeight,
    total_width: scrollWidth,
    total_height: scrollHeight,
  };
  return JSON.stringify([
    {
      url: location.href,
      title: tidy(document.title, 300),
      viewport,
      removed,
      captchas: request.content ? [] : findCaptchas(),
    },
    collector.entries,
  ]);
}
