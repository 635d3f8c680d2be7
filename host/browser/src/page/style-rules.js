// What only a page's style sheets tell: which elements open something under the mouse, and which have generated text.
// The rules say where to look. What is there is always read from the element itself.

import { isVisible } from "./visibility.js";

/** @typedef {{trigger: string, revealed: string}} HoverRule */
/** @typedef {{read: number, hover: HoverRule[], generating: string[]}} Findings */

/** Another origin's sheets cannot be read, so menus of the usual shapes are taken to open this way. */
const USUAL_MENUS = [
  { trigger: "li", revealed: "li > :is(ul, div):has(a[href])" },
  { trigger: "[class*=dropdown]", revealed: "[class*=dropdown] > [class*=dropdown]:has(a[href])" },
];
const HOVERED_COMPOUND = /((?:\\.|\([^()]*\)|[^\s>+~(\\])*?):hover[^\s>+~]*[\s>+~]/;
const PSEUDO_ELEMENT = /::(before|after)$/;
const CSS_STRING = /"((?:\\.|[^"\\])*)"/g;

/** @type {WeakMap<CSSStyleSheet, Findings | null>} */
const findingsBySheet = new WeakMap();

/**
 * @param {CSSStyleSheet} sheet
 * @returns {Findings | null} null if it may not be read
 */
function findingsIn(sheet) {
  let findings = findingsBySheet.get(sheet);
  try {
    if (findings === null) return null;
    const rules = sheet.cssRules;
    if (!findings || findings.read > rules.length) findings = { read: 0, hover: [], generating: [] };
    // Scripts add rules at the end.
    while (findings.read < rules.length) readRule(rules[findings.read++], "", findings);
  } catch {
    findings = null;
  }
  findingsBySheet.set(sheet, findings);
  return findings;
}

/**
 * @param {CSSRule | undefined} rule
 * @param {string} outer the selector of the rule that it is nested in
 * @param {Findings} findings
 */
function readRule(rule, outer, findings) {
  if (rule instanceof CSSImportRule) {
    const imported = rule.styleSheet && findingsIn(rule.styleSheet);
    findings.hover.push(...(imported ? imported.hover : USUAL_MENUS));
    findings.generating.push(...(imported?.generating ?? []));
  }
  if (rule instanceof CSSMediaRule && rule.conditionText === "print") return;
  let selectors = outer;
  if (rule instanceof CSSStyleRule) {
    const parent = outer.includes(",") ? `:is(${outer})` : outer;
    selectors = outer ? rule.selectorText.replaceAll("&", parent).slice(0, 2000) : rule.selectorText;
  }
  if (
    (rule instanceof CSSStyleRule || rule instanceof CSSNestedDeclarations) &&
    /:(hover|before|after)/.test(selectors)
  )
    for (const selector of selectors.split(/, (?![^(]*\))/)) readDeclarations(selector, rule.style, findings);
  if (rule instanceof CSSGroupingRule || rule instanceof CSSStyleRule)
    for (const inner of rule.cssRules) readRule(inner, selectors, findings);
}

/**
 * @param {string} selector
 * @param {CSSStyleDeclaration} style
 * @param {Findings} findings
 */
function readDeclarations(selector, style, findings) {
  const isValid = (/** @type {string} */ made) => CSS.supports(`selector(${made})`);
  if (PSEUDO_ELEMENT.test(selector)) {
    const owner = selector.replace(PSEUDO_ELEMENT, ":is(*)");
    if (/attr\(|"[^"]*\p{L}{2}/u.test(style.content) && isValid(owner)) findings.generating.push(owner);
    return;
  }
  const trigger = HOVERED_COMPOUND.exec(selector)?.[1];
  const shows = (style.display && style.display !== "none") || style.visibility === "visible" || style.opacity === "1";
  if (!trigger || !shows) return;
  const revealed = selector.replace(/(?<!\\):hover/g, ":is(*)");
  if (isValid(trigger) && isValid(revealed)) findings.hover.push({ trigger, revealed });
}

function allFindings() {
  return [...document.styleSheets, ...document.adoptedStyleSheets].map(findingsIn);
}

/** The elements that show more when the mouse is over them, by a style alone. */
export function hoverTriggers() {
  const rules = [...new Set(allFindings().flatMap((findings) => findings?.hover ?? USUAL_MENUS))];
  /** @type {Set<Element>} */
  const triggers = new Set();
  if (!rules.length) return triggers;
  for (const element of document.querySelectorAll(rules.map((rule) => rule.revealed).join())) {
    if (!/\p{L}/u.test(element.textContent) && !element.matches("button, :has(button)")) continue;
    const selector = rules.find((rule) => element.matches(rule.revealed))?.trigger ?? "";
    const before = element.previousElementSibling;
    const trigger = before?.matches(selector) ? before : element.parentElement?.closest(selector);
    // One that is open now must not lose its ID for that.
    if (!trigger || (isVisible(element) && !trigger.matches(":hover"))) continue;
    const first = trigger.firstElementChild;
    triggers.add(first && first !== element && first.matches("a[href], button") ? first : trigger);
  }
  return triggers;
}

/** The elements whose `::before` or `::after` may have words. */
export function textGenerators() {
  const selectors = allFindings().flatMap((findings) => findings?.generating ?? []);
  return new Set(selectors.length ? document.querySelectorAll(selectors.join()) : []);
}

/** @param {CSSStyleDeclaration} style a pseudo-element's */
export function generatedWords(style) {
  const [drawn = ""] = style.content.replace(/\w+\("[^"]*"\)/g, "").split('" / "');
  const strings = [...`${drawn}"`.matchAll(CSS_STRING)].map(([, text]) => text ?? "");
  const words = strings
    .join("")
    .replace(/\\([\da-f]+ ?|.)/g, (_, escaped) => (/^["\\]$/.test(escaped) ? escaped : " "));
  // One letter alone is an icon font's.
  return /\p{L}{2}/u.test(words) ? words : "";
}
