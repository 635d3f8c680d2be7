// One walk over what is drawn. It writes the list that `Page::parse` reads, and leaves the decisions to the host.

import { findCaptchas } from "./captchas.js";
import { frameNames, pointerListeners, pressListeners } from "./census.js";
import { clueTo, describeControl, OPERABLE_ROLES } from "./controls.js";
import { textWithin } from "./disguises.js";
import { elementAt, elementOf, forEachChild, keyOf, lineageOf, parentOf, tidy } from "./dom.js";
import { imageAddress } from "./images.js";
import { Kind } from "./kinds.js";
import { colourBehind, setCanvas } from "./legibility.js";
import { markupOf } from "./markup.js";
import { altOf, ariaLabelOf, implicitRoleOf, labelOf, labelsOf, roleOf } from "./names.js";
import { tryReveals } from "./reveals.js";
import { generatedWords, hoverTriggers, textGenerators } from "./style-rules.js";
import {
  isVisible,
  isWithinReach,
  LONGEST_UNCHECKED_TEXT,
  look,
  Sight,
  showsGenerated,
  showsText,
  sightOf,
} from "./visibility.js";

/** @import {Control} from "./controls.js" */
/** @import {Colour} from "./legibility.js" */
/** @import {Markup} from "./markup.js" */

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
 * @property {{entry: Entry, depth: number} | null} region The nearest element that only a listener or its cursor gives away.
 */

/** @typedef {{content: boolean, ignoredTags: string[], roots: number[] | null, mayPrepare: boolean, behind: Colour | null}} Request */

/** The HTML parser nests no deeper than 512; only script can. Near 1,000 the walk runs out of stack. */
const MOST_DEPTH = 600;
const MOST_ENTRIES = 4_000_000;
const LAZY_FRAME_PATIENCE_MS = 3000;
/** A transparent field holds a code or a choice that the page draws itself. More would be hidden text. */
const LONGEST_UNSEEN_VALUE = 24;
const DEEPEST_EDITOR_FIELD = 3;
const SMALLEST_FIGURE_PX = 24;

/** @type {Element[]} */
let previouslyListed = [];
/** @type {Node[]} Script's handles to nodes are dropped when nothing holds them, and cost a tenth of a walk to remake. */
const lastVisited = [];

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
    this.hoverTriggers = request.content ? new Set() : hoverTriggers();
    this.textGenerators = textGenerators();
    /** White space means nothing here. */
    this.atEdgeOfBlock = true;
  }

  /** @param {string} text */
  write(text) {
    const last = this.entries.length - 1;
    if (typeof this.entries[last] === "string") this.entries[last] += text;
    else this.entries.push(text);
    this.atEdgeOfBlock = false;
  }

  /**
   * @param {Element} element
   * @param {Surroundings} outer
   */
  visit(element, outer) {
    const markup = markupOf(element);
    const { tag } = markup;
    if (markup.isNeverDrawn || this.ignored.has(tag) || (markup.isField && this.listed.has(element))) return;
    if (outer.depth > MOST_DEPTH) throw `the page nests elements more than ${MOST_DEPTH} deep`;
    if (this.entries.length > MOST_ENTRIES) throw `the page has more than ${MOST_ENTRIES / 2} nodes`;
    if (markup.isGutter && outer.region?.entry.control?.role === "editor") return;
    const kind = outer.kind.child(markup);
    const alike = markup.hasId ? null : kind;
    const sight = look(element, markup, outer.sight, alike);
    if (!sight) return;
    const { operable, pointer, delegates, inert, preformatted, depth, region } = outer;
    const inner = { sight, kind, alike, operable, pointer, delegates, inert, preformatted, depth: depth + 1, region };
    if (sight.rect) inner.inert = markup.isInert || (inert && !element.matches(":modal"));
    if ((tag === "textarea" || markup.role === "textbox") && noteEditor(sight, outer)) return;
    const shown = sight.shown || (markup.isField && isTransparentField(sight, outer));
    const entry = shown
      ? this.describe(element, markup, sight, inner)
      : sight.rect && { tag: markup.isCell ? tag : "div" };
    if (!entry) return markup.isOpaque ? undefined : this.visitChildren(element, sight, inner);

    if (entry.control?.role === "" && region?.entry.control?.role !== "editor") inner.region = { entry, depth };
    const { words, atEdgeOfBlock } = this;
    const entriesBefore = this.entries.push(entry);
    this.atEdgeOfBlock = !("display" in entry);
    if (shown && tag === "label" && element instanceof HTMLLabelElement) this.listLabelled(element, entry, inner);
    if (shown && tag === "img" && element instanceof HTMLImageElement && element.useMap) this.listAreas(element);
    if (markup.mayBeFrame && entry.frame) this.dormantFrames.push(...[element].filter(isDormant));
    else if (!markup.isOpaque) this.visitChildren(element, sight, inner);
    if (this.words === words && !this.content && entry.control && !entry.label)
      entry.control.clue = clueTo(element, entry.control.role ?? "");
    // A cell that is not shown still takes up its column.
    if (!shown && this.entries.length === entriesBefore && !(markup.isCell && outer.sight?.shown)) {
      this.entries.pop();
      this.atEdgeOfBlock = atEdgeOfBlock;
    } else {
      this.entries.push(0);
      this.atEdgeOfBlock = !("display" in entry);
    }
  }

  /**
   * @param {Element} element
   * @param {Sight} sight
   * @param {Surroundings} inner
   */
  visitChildren(element, sight, inner) {
    /** @type {boolean | undefined} */
    let legible;
    const generates = sight.shown && !inner.preformatted && this.textGenerators.has(element);
    if (generates) this.writeGenerated(new Sight(element, sight, "::before"));
    forEachChild(element, (child) => {
      lastVisited.push(child);
      if (child instanceof Element) return this.visit(child, inner);
      if (!(child instanceof Text)) return;
      let text = child.data;
      if (!/\S/.test(text)) {
        if (sight.shown && (inner.preformatted || !this.atEdgeOfBlock)) this.write(inner.preformatted ? text : " ");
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
      if (sight.cramped) text = textWithin(child, sight.bounds);
      if (!this.content && /[\p{L}\p{N}]/u.test(text)) this.words++;
      const hasLines = !inner.preformatted && text.trim().includes("\n");
      if (hasLines && sight.style.whiteSpaceCollapse !== "collapse") {
        this.entries.push({ tag: "span", display: "inline", preformatted: true }, text.toWellFormed(), 0);
        this.atEdgeOfBlock = false;
      } else this.write(text.toWellFormed());
    });
    if (generates) this.writeGenerated(new Sight(element, sight, "::after"));
  }

  /** @param {Sight} sight a pseudo-element's */
  writeGenerated(sight) {
    const words = generatedWords(sight.style);
    if (!words || !showsGenerated(sight)) return;
    this.write(sight.style.display === "inline" ? words.toWellFormed() : ` ${words.toWellFormed()} `);
    this.words++;
  }

  /**
   * @param {Element} element
   * @param {Markup} markup
   * @param {Sight} sight
   * @param {Surroundings} inner
   * @returns {Entry | null} null for an inline wrapper that means nothing
   */
  describe(element, markup, sight, inner) {
    const { tag, role } = markup;
    const control = this.content ? fieldIn(element, markup) : this.controlIn(element, markup, sight, inner);
    const inline = sight.display === "inline" || sight.display === "contents";
    const frame = markup.mayBeFrame ? frameNames.get(element) : undefined;
    const error = markup.mayBeError && !this.content && isErrorMessage(element);
    const matters = error || tag === "br" || tag === "label" || (this.content && markup.isMeaningfulInline);
    const boxed = markup.isPicture || markup.isOpaque;
    const mayNumberLines = this.content && inner.preformatted && markup.mayNumberLines;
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
    if (!sight.shown && !markup.isField) return null;
    if (frame && rect && rect.width > 2 && rect.height > 2)
      Object.assign(entry, { frame, behind: colourBehind(sight) });
    if (rect && (!this.content || boxed)) entry.rect = rounded(rect);
    if (control) {
      entry.control = control;
      if (!sight.shown && control.value) control.value = tidy(control.value, LONGEST_UNSEEN_VALUE);
      this.listed.add(element);
      if (inner.inert) control.states = [...(control.states ?? []), "disabled"];
      if (this.hoverTriggers.has(element)) control.states = [...(control.states ?? []), "(more on hover)"];
    }
    if (control || role || boxed || frame || tag === "dialog") entry.label = labelFor(element, tag) || undefined;
    if (sight.rect && (sight.fixed || role || tag === "dialog") && isOverlay(element, sight, role))
      entry.overlay = true;
    if (tag === "pre" || tag === "xmp" || tag === "listing") entry.preformatted = inner.preformatted = true;
    else if (this.content && !inline && !inner.preformatted) {
      inner.kind.keepsSpace ??= sight.style.whiteSpace === "pre";
      if (inner.kind.keepsSpace) entry.preformatted = inner.preformatted = true;
    }
    if (markup.hasStructure) addStructure(element, entry);
    if (this.content) addAddresses(element, markup, entry);
    return entry;
  }

  /**
   * @param {Element} element
   * @param {Markup} markup
   * @param {Sight} sight
   * @param {Surroundings} inner
   * @returns {Control | undefined}
   */
  controlIn(element, markup, sight, inner) {
    const { tag } = markup;
    if (inner.operable && (markup.role === "presentation" || markup.role === "none")) return undefined;
    const native = markup.mayBeOperable || (sight.rect && Reflect.get(element, "editContext"));
    const role = OPERABLE_ROLES.has(markup.role) ? markup.role : native ? operableRoleOf(element) : "";
    if (role) {
      inner.operable = true;
      return describeControl(element, role);
    }
    if ((inner.operable && !pressListeners.has(element)) || tag === "html" || tag === "body") return undefined;
    if (tag === "label" && element instanceof HTMLLabelElement && element.control) {
      inner.operable = true;
      return undefined;
    }
    const cursors = inner.alike?.cursor;
    const cursor = cursors?.settled || (cursors?.note(sight.style.cursor) ?? sight.style.cursor);
    const hasPointer = cursor !== "auto" && /pointer|grab|move/.test(cursor);
    const pointer = hasPointer && !inner.pointer;
    const hasListener = pointerListeners.has(element);
    const listens = hasListener || (inner.delegates && !inner.pointer && isOneOfSeveral(element, tag));
    const draggable = sight.rect !== null && markup.isDraggable;
    inner.pointer = hasPointer;
    inner.delegates =
      (hasListener && pressListeners.has(element)) ||
      (inner.delegates && !listens && /^(table|tbody|tr|ul|ol)$/.test(tag));
    const reacts = listens || this.hoverTriggers.has(element);
    if (pointer || reacts || draggable || sight.scrolls) {
      return { ...describeControl(element, ""), pointer, listens: reacts, draggable, scrolls: sight.scrolls };
    }
    if (hasPointer || !(markup.isPicture || tag === "audio")) return undefined;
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
    entry.caption = (standsIn || (markupOf(field).isField && isVisible(field))) && !ariaLabelOf(field);
    if (!standsIn || this.listed.has(field) || isVisible(field)) return;
    const control = describeControl(field, roleOf(field));
    if (inner.inert) control.states = [...(control.states ?? []), "disabled"];
    const rect = rounded(label.getBoundingClientRect());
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
 * @param {Markup} markup
 */
function fieldIn(element, markup) {
  return markup.isField ? describeControl(element, implicitRoleOf(element)) : undefined;
}

/** @param {Element} element */
function operableRoleOf(element) {
  const role = implicitRoleOf(element);
  return OPERABLE_ROLES.has(role) || role === "listbox" ? role : "";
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
 */
async function wake(frames) {
  const loads = frames.map((frame) => {
    frame.loading = "eager";
    return new Promise((done) => frame.addEventListener("load", done, { once: true }));
  });
  await Promise.race([Promise.all(loads), new Promise((done) => setTimeout(done, LAZY_FRAME_PATIENCE_MS))]);
}

/** @param {Element} element one with the class of an error message */
function isErrorMessage(element) {
  return !element.closest("pre, code, a") && !element.querySelector("input, select, textarea");
}

/** @param {DOMRect} rect */
function rounded({ left, top, width, height }) {
  return [toInteger(left), toInteger(top), toInteger(width), toInteger(height)];
}

/** @param {number} value */
function toInteger(value) {
  return Math.round(value) | 0;
}

/**
 * A code editor draws its own text, and takes the keys through a field that nobody sees. If this is such a field, the
 * region around it becomes the editor.
 * @param {Sight} field
 * @param {Surroundings} outer
 */
function noteEditor({ element, shown }, { region, depth }) {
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
 * @param {Markup} markup
 * @param {Entry} entry
 */
function addAddresses(element, markup, entry) {
  if (element instanceof HTMLAnchorElement) entry.href = element.href.toWellFormed() || undefined;
  else if (element instanceof HTMLImageElement) entry.src = imageAddress(element);
  if (entry.display !== "inline" || entry.tag === "code" || entry.tag === "span") {
    const id = markup.hasId ? (element.getAttribute("id") ?? "").toWellFormed() : "";
    if (id || markup.classes) entry.hints = `${id} ${markup.classes}`;
  }
}

/**
 * The document as JSON. A string crosses the protocol several times faster than the values in it would.
 * Null if the page had to be readied first: its lazy frames loaded, or its hidden sections scrolled to.
 * @param {Request} request
 */
export function collect(request) {
  setCanvas(request.behind);
  lastVisited.length = 0;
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
      region: null,
    };
    collector.entries.push({ tag: "div", preformatted: preformatted || undefined });
    if (sight || !parent) collector.visit(element, outer);
    collector.entries.push(0);
  }
  const trials = request.mayPrepare && tryReveals();
  if (trials || (request.mayPrepare && collector.dormantFrames.length))
    return Promise.all([trials, wake(collector.dormantFrames)]).then(() => null);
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
