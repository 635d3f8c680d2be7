// Numbers and times, as people say them.

const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const found = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  return found ? relative.format(Math.trunc(seconds / found[1]), found[0]) : "just now";
}

/** @param {number} milliseconds */
export function span(milliseconds) {
  if (milliseconds < 1000) return `${Math.round(Math.max(milliseconds, 0))} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${Math.floor(milliseconds / 60_000)} min ${Math.floor(milliseconds / 1000) % 60} s`;
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1000) return count(bytes, "byte");
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} url */
export const place = (url) => (url === "about:blank" ? "Blank page" : url.replace(/^https?:\/\/|\/$/g, ""));

/** @param {Json} value */
export const written = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @param {string} text with commas or spaces between */
export const items = (text) => text.split(/[\s,]+/).filter(Boolean);

/** @param {string} text is cut after a word, if it is too long for a name */
export const opening = (text) => (text.length > 60 ? text.slice(0, 60).replace(/\W*\s\S*$/, "") : text);
