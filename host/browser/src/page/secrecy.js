// Fields that are given a secret, and keeping secrets out of a picture.

import { markAsPassword } from "./controls.js";
import { elementOf, focusedElement } from "./dom.js";

/** @type {Set<Element>} */
const entrustedFields = new Set();

/**
 * @param {number} key
 * @param {string} expectedOrigin
 * @param {boolean} conceal
 */
export function entrust(key, expectedOrigin, conceal) {
  if (self.origin !== expectedOrigin) return false;
  const field = elementOf(key);
  if (conceal) markAsPassword(field);
  if (entrustedFields.size === 0) {
    const refuse = (/** @type {Event} */ event) =>
      entrustedFields.has(focusedElement() ?? document.body) && event.preventDefault();
    for (const name of ["copy", "cut", "dragstart"]) addEventListener(name, refuse, true);
  }
  entrustedFields.add(field);
  return true;
}

/**
 * @param {number} key
 * @param {string} text
 * @param {string} inputType
 */
export function insertSecret(key, text, inputType) {
  const field = elementOf(key);
  const typeNow = field instanceof HTMLInputElement ? field.type : field.localName;
  return focusedElement() === field && typeNow === inputType && document.execCommand("insertText", false, text);
}

/** The places of the fields that show a secret as it was typed. */
export function entrustedBoxes() {
  const fields = /** @type {HTMLInputElement[]} */ ([...entrustedFields]);
  return fields
    .filter((field) => field.value && field.type !== "password")
    .flatMap((field) => [...field.getClientRects()]);
}

/**
 * Where a frame's element is, and whether any of it is in the tab's viewport. Chromium does not draw a frame that is not.
 * @param {number} key
 * @param {number} patienceMs
 */
export async function locateFrame(key, patienceMs) {
  const owner = elementOf(key);
  if (!owner.checkVisibility({ visibilityProperty: true })) return [[], false];
  /** @type {Promise<boolean>} */
  const sighting = new Promise((done) => {
    const observer = new IntersectionObserver(([entry]) => {
      observer.disconnect();
      done(entry?.isIntersecting ?? true);
    });
    observer.observe(owner);
    setTimeout(done, patienceMs, true);
  });
  const isInSight = await sighting;
  return [cornersOf([owner.getBoundingClientRect()]), isInSight];
}

/**
 * Whether what the document has now reached the screen in time. The first frame paints it, the second begins once that
 * has been rastered, and the third once it has been handed over.
 * @param {number} patienceMs
 * @returns {Promise<boolean>}
 */
export function untilDrawn(patienceMs) {
  return new Promise((done) => {
    requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(() => done(true))));
    setTimeout(done, patienceMs, false);
  });
}

/** @param {DOMRect[]} boxes */
export function cornersOf(boxes) {
  return boxes
    .filter((box) => box.width > 0 && box.height > 0)
    .map(({ left, top, right, bottom }) => [
      { x: left, y: top },
      { x: right, y: bottom },
    ]);
}

/**
 * @param {string} png in base64, as is the result
 * @param {[left: number, top: number, width: number, height: number]} region what it shows of the page
 * @param {[left: number, top: number, right: number, bottom: number][]} patches
 * @param {string} mediaType
 */
export async function paintOver(png, [x, y, width], patches, mediaType) {
  const margin = 2;
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]));
  const canvas = /** @type {HTMLCanvasElement} */ (document.createElementNS("http://www.w3.org/1999/xhtml", "canvas"));
  [canvas.width, canvas.height] = [picture.width, picture.height];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  pen.drawImage(picture, 0, 0);
  pen.scale(picture.width / width, picture.width / width);
  for (const [left, top, right, bottom] of patches) {
    pen.fillRect(left - x - margin, top - y - margin, right - left + 2 * margin, bottom - top + 2 * margin);
  }
  return canvas.toDataURL(mediaType, 0.8).split(",")[1];
}
