// What an element's tag and attributes say about it. A page repeats a few hundred of these, so each is read once.

import { perTask } from "./dom.js";

/** @param {string} names */
const setOf = (names) => new Set(names.split(" "));

/** These differ among alike elements, and styles seldom go by them. */
const INDIVIDUAL_ATTRIBUTES = setOf("id href src srcset alt title name value aria-label");
const NEVER_DRAWN = setOf("head script style template noscript title desc metadata defs symbol datalist");
const OPAQUE = setOf("input select textarea iframe frame video audio canvas img progress meter embed");
const FIELDS = setOf("input select textarea");
const PICTURES = setOf("img svg canvas video");
const FRAMES = setOf("iframe frame object embed");
const MAY_BE_OPERABLE = setOf("a button input select textarea summary body");
const MEANINGFUL_INLINE = setOf("a b strong i em code kbd samp tt s del strike ins sub sup q br math time");
const STRUCTURED = setOf("h1 h2 h3 h4 h5 h6 ol li td th");
const ERROR_CLASS =
  /(^|\s)(invalid-feedback|alert-danger|((form|field|alert|flash)[-_]*)?errors?[-_]*(note|list|message|msg|text|summary)?)(\s|$)/i;

export class Markup {
  /**
   * @param {Element} element
   * @param {string} tag
   * @param {string[]} attributes their names
   */
  constructor(element, tag, attributes) {
    const read = (/** @type {string} */ name) => (attributes.includes(name) && element.getAttribute(name)) || "";
    this.tag = tag;
    this.role = read("role").trim().split(/\s/)[0]?.toLowerCase() ?? "";
    this.classes = read("class").toWellFormed();
    this.hasId = attributes.includes("id");
    this.hasStyle = attributes.includes("style");
    this.isInert = attributes.includes("inert");
    this.isDraggable = read("draggable") === "true";
    this.isNeverDrawn = NEVER_DRAWN.has(tag);
    /** What is inside it is not drawn. */
    this.isOpaque = OPAQUE.has(tag);
    this.isField = FIELDS.has(tag);
    this.isPicture = PICTURES.has(tag);
    this.isCell = tag === "td" || tag === "th";
    this.mayBeFrame = FRAMES.has(tag);
    this.mayBeOperable = MAY_BE_OPERABLE.has(tag) || attributes.includes("contenteditable");
    this.isMeaningfulInline = MEANINGFUL_INLINE.has(tag);
    this.hasStructure = STRUCTURED.has(tag) || this.role === "heading";
    /** Many pages mark their error messages by class alone. */
    this.mayBeError = ERROR_CLASS.test(this.classes);
    this.mayNumberLines = /line|gutter/.test(this.classes);
    this.isGutter = this.mayNumberLines && /gutter|line-?number/i.test(this.classes);
    /** Whether an inline element with this markup has been found to hide nothing. */
    this.isPlainInline = false;
  }
}

const knownMarkups = perTask(() => /** @type {Map<string, Markup>} */ (new Map()));

/** @param {Element} element */
export function markupOf(element) {
  const [tag, attributes, known] = [element.localName, element.getAttributeNames(), knownMarkups(document)];
  let key = tag;
  for (const name of attributes) {
    if (!INDIVIDUAL_ATTRIBUTES.has(name)) key += ` ${name}=${element.getAttribute(name)}`;
    else if (name === "href" || name === "id") key += ` ${name}`;
  }
  let markup = known.get(key);
  if (!markup) {
    markup = new Markup(element, tag, attributes);
    known.set(key, markup);
  }
  return markup;
}
