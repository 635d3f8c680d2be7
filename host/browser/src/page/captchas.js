// Recognising captchas by the markup that their makers document, and by the addresses of their frames.

import { isTextControl } from "./controls.js";
import { elementOf, keyOf, lineageOf, shadowOf } from "./dom.js";
import { isVisible } from "./visibility.js";

/**
 * @typedef {"recaptcha" | "hcaptcha" | "turnstile"} WidgetKind
 * @typedef {{marker: string, frame: RegExp, siteKey: RegExp, fields: string}} WidgetSigns
 * @type {Record<WidgetKind, WidgetSigns>}
 */
const WIDGETS = {
  // These two can also pose as reCAPTCHA, so they are tried first.
  hcaptcha: {
    marker: "h-captcha",
    frame: /hcaptcha\.com\/.*[#&]frame=checkbox/,
    siteKey: /[#&]sitekey=([\w-]+)/,
    fields: "[name=h-captcha-response], [name=g-recaptcha-response]",
  },
  turnstile: {
    marker: "cf-turnstile",
    frame: /challenges\.cloudflare\.com\/.*turnstile/,
    siteKey: /\/(\dx[\w-]{18,})/,
    fields: "[name=cf-turnstile-response], [name=g-recaptcha-response]",
  },
  recaptcha: {
    marker: "g-recaptcha",
    frame: /\/recaptcha\/(api2|enterprise)\/anchor/,
    siteKey: /[?&]k=([\w-]+)/,
    fields: "[name=g-recaptcha-response]",
  },
};
const WIDGET_KINDS = /** @type {WidgetKind[]} */ (Object.keys(WIDGETS));
const PUZZLE_FRAME = /\/recaptcha\/(api2|enterprise)\/bframe|hcaptcha\.com\/.*[#&]frame=challenge/;

/**
 * @param {Element} widget
 * @param {WidgetKind} kind
 */
function responseFields(widget, kind) {
  const near = lineageOf(widget).slice(0, 4);
  const fields = near.map((step) => [...step.querySelectorAll(WIDGETS[kind].fields)]).find((all) => all.length > 0);
  return /** @type {HTMLInputElement[]} */ (fields ?? []);
}

function findWidgets() {
  const frames = [...document.getElementsByTagName("iframe")];
  // Turnstile keeps its frame in a closed shadow root, beside its field.
  for (const field of document.getElementsByName("cf-turnstile-response")) {
    const hosts = [field.parentElement, ...(field.parentElement?.children ?? [])];
    frames.push(...hosts.flatMap((host) => [...((host && shadowOf(host))?.querySelectorAll("iframe") ?? [])]));
  }
  /** @type {Map<Element, {kind: WidgetKind, address: string}>} */
  const widgets = new Map();
  for (const frame of frames) {
    const kind = WIDGET_KINDS.find((kind) => WIDGETS[kind].frame.test(frame.src));
    const widget = kind && (lineageOf(frame).find((step) => step.hasAttribute("data-sitekey")) ?? frame);
    if (kind && widget) widgets.set(widget, { kind, address: frame.src });
  }
  for (const kind of WIDGET_KINDS) {
    for (const widget of document.getElementsByClassName(WIDGETS[kind].marker)) {
      if (widget.hasAttribute("data-sitekey") && !widgets.has(widget)) widgets.set(widget, { kind, address: "" });
    }
  }
  return [...widgets].map(([widget, { kind, address }]) => {
    const invisible =
      /size=invisible|checkbox-invisible/.test(address) || widget.matches("[data-size=invisible], button, input");
    // Most invisible ones let a visitor pass without showing anything.
    const shown = invisible
      ? frames.some((frame) => PUZZLE_FRAME.test(frame.src) && isVisible(frame))
      : widget.checkVisibility({ visibilityProperty: true });
    return {
      kind,
      key: keyOf(widget),
      siteKey: widget.getAttribute("data-sitekey") ?? WIDGETS[kind].siteKey.exec(address)?.[1] ?? "",
      invisible,
      enterprise: address.includes("/enterprise/"),
      waiting: shown && responseFields(widget, kind).every((field) => !field.value),
    };
  });
}

/** @param {Element} element */
function namesCaptcha(element) {
  const words = ["id", "class", "name", "alt", "title", "placeholder", "aria-label", "src"];
  return words.some((name) => /captcha/i.test(element.getAttribute(name)?.slice(0, 300) ?? ""));
}

function findPictures() {
  /** @param {HTMLInputElement} input */
  const takesAnswer = (input) => isTextControl(input) && input.type !== "search" && isVisible(input);
  const inputs = [...document.getElementsByTagName("input")].filter(
    (input) => input.type !== "hidden" && /captcha/i.test(`${input.name} ${input.id} ${input.placeholder}`),
  );
  /** @type {Map<Element, Element>} by field */
  const pictures = new Map();
  const isPicture = (/** @type {Element} */ image) => image.getBoundingClientRect().width >= 50 && isVisible(image);
  for (const image of document.images) {
    const looksSo = /captcha/i.test(
      `${image.id} ${image.className} ${image.alt} ${image.getAttribute("src")?.slice(0, 300)}`,
    );
    if (!looksSo || !isPicture(image)) continue;
    const near = lineageOf(image).slice(1, 6);
    const fields = near
      .map((step) => [...step.querySelectorAll("input")].filter(takesAnswer))
      .find((all) => all.length > 0);
    const follows = (/** @type {Element} */ field) =>
      image.compareDocumentPosition(field) & Node.DOCUMENT_POSITION_FOLLOWING;
    const field = fields?.find(namesCaptcha) ?? fields?.find(follows);
    if (field && !pictures.has(field)) pictures.set(field, image);
  }
  for (const field of inputs.filter((input) => !pictures.has(input) && takesAnswer(input))) {
    const near = lineageOf(field).slice(1, 4);
    const image = near.flatMap((step) => [...step.querySelectorAll("img, canvas, svg")]).find(isPicture);
    if (image) pictures.set(field, image);
  }
  return [...pictures].map(([field, image]) => {
    return {
      kind: "image",
      key: keyOf(image),
      field: keyOf(field),
      waiting: !(/** @type {HTMLInputElement} */ (field).value),
    };
  });
}

/** See `Captcha` in the perception crate. */
export function findCaptchas() {
  return [...findWidgets(), ...findPictures()];
}

/**
 * @param {number} key
 * @param {WidgetKind} kind
 * @param {string} token
 * @returns whether the widget has a field, and the name of the page's function for the token
 */
export function fillCaptcha(key, kind, token) {
  const widget = elementOf(key);
  const fields = responseFields(widget, kind);
  for (const field of fields) {
    field.value = token;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.dispatchEvent(new Event("change", { bubbles: true }));
  }
  return [fields.length > 0, widget.getAttribute("data-callback")];
}
