// Runs the steps that ../selector parsed. Each step maps the elements found so far to the next ones.

import { parentOf } from "./dom.js";
import { labelOf, nameOf, roleOf } from "./names.js";
import { checkNativeCss, queryCss } from "./selector-css.js";
import { elementsFrom, elementsUnder, holdsPassword, searchedTexts, textTest, unionInOrder } from "./selector-tree.js";
import { queryXpath } from "./selector-xpath.js";
import { isVisible } from "./visibility.js";

/**
 * @typedef {Element | Document} Scope
 * @typedef {(element: Element) => boolean} ElementTest
 * @typedef {{source: string, flags: string}} Pattern
 * @typedef {{role: string, name: Pattern | null, states: [string, string][], includeHidden: boolean}} RoleQuery
 * @typedef {{combinator: string, native: string, conditions: Condition[]}} Compound
 * @typedef {{kind: "scope" | "visible" | "notSecret"}
 *   | {kind: "hasText" | "text" | "ownText", of: Pattern}
 *   | {kind: "is" | "not" | "has", of: Compound[][]}
 *   | {kind: "nthMatch", of: [Compound[][], number]}} Condition
 * @typedef {{kind: "nth", of: number}
 *   | {kind: "css", of: Compound[][]}
 *   | {kind: "xpath", of: string}
 *   | {kind: "text" | "ownText" | "label", of: Pattern}
 *   | {kind: "role", of: RoleQuery}
 *   | {kind: "attribute", of: {name: string, value: Pattern}}
 *   | {kind: "visible", of: boolean}
 *   | {kind: "hasText", of: {text: Pattern, wanted: boolean}}
 *   | {kind: "has", of: {steps: Step[], wanted: boolean}}
 *   | {kind: "any" | "both", of: Step[][]}} Step
 */

/**
 * The elements that a step finds from the scopes, in document order. Throws a SyntaxError, whose message is for the
 * user, if the browser rejects the step's CSS, XPath or regular expression.
 * @param {Step} step
 * @param {Scope[]} scopes In one document.
 * @returns {Element[]}
 */
export function matchStep(step, scopes) {
  try {
    return runStep(step, scopes);
  } finally {
    searchedTexts.clear();
  }
}

/** @type {(step: Step, scopes: Scope[]) => Element[]} */
function runStep(step, scopes) {
  const own = scopes.filter((scope) => scope instanceof Element);
  /** @type {(find: (scope: Scope) => Element[]) => Element[]} */
  const fromEach = (find) => unionInOrder(scopes.map(find));
  /** @type {(test: ElementTest) => Element[]} */
  const inside = (test) => fromEach((scope) => elementsUnder(scope).filter(test));
  switch (step.kind) {
    case "nth":
      return own.slice(step.of, step.of + 1 || undefined);
    case "css":
      checkNativeCss(step.of);
      return fromEach((scope) => queryCss(step.of, scope));
    case "xpath":
      return fromEach((scope) => queryXpath(step.of, scope));
    case "text":
    case "ownText": {
      const test = textTest(step.kind, step.of);
      return fromEach((scope) => elementsFrom(scope).filter(test));
    }
    case "role":
      return inside(roleTest(step.of));
    case "label":
      return inside(stringTest(step.of, (element) => labelOf(element) || null));
    case "attribute": {
      const { name, value } = step.of;
      const test = stringTest(value, (element) => element.getAttribute(name));
      return inside((element) => test(element) && !(name === "value" && holdsPassword(element)));
    }
    case "visible":
      return own.filter((element) => isVisible(element) === step.of);
    case "hasText": {
      const test = textTest("hasText", step.of.text);
      return own.filter((element) => test(element) === step.of.wanted);
    }
    case "has":
      return own.filter((element) => runChain(step.of.steps, element).length > 0 === step.of.wanted);
    case "any":
      return fromEach((scope) => unionInOrder(step.of.map((chain) => runChain(chain, scope))));
    case "both":
      return fromEach((scope) => {
        const second = new Set(runChain(step.of[1], scope));
        return runChain(step.of[0], scope).filter((element) => second.has(element));
      });
  }
}

/** @type {(steps: Step[], scope: Scope) => Element[]} */
function runChain([first, ...rest], scope) {
  return rest.reduce((found, step) => runStep(step, found), runStep(first, [scope]));
}

/** @type {(pattern: Pattern, read: (element: Element) => string | null) => ElementTest} */
function stringTest({ source, flags }, read) {
  const expression = new RegExp(source, flags);
  return (element) => {
    const text = read(element);
    return text !== null && expression.test(text);
  };
}

/** @type {(query: RoleQuery) => ElementTest} */
function roleTest({ role, name, states, includeHidden }) {
  const hasName = name ? stringTest(name, nameOf) : () => true;
  return (element) =>
    roleOf(element) === role &&
    states.every(([state, value]) => ariaState(element, state) === value) &&
    hasName(element) &&
    (includeHidden || isExposed(element));
}

/** @type {(element: Element, state: string) => string | null} */
function ariaState(element, state) {
  const declared = element.getAttribute(`aria-${state}`);
  if (state === "checked" && element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type)) {
    return element.indeterminate ? "mixed" : String(element.checked);
  }
  if (state === "selected" && element instanceof HTMLOptionElement) return String(element.selected);
  if (state === "expanded") return element instanceof HTMLDetailsElement ? String(element.open) : declared;
  if (state === "level") return /^h([1-6])$/.exec(element.localName)?.[1] ?? declared;
  if (state === "disabled") return String(element.matches(":disabled") || inheritsTrue(element, "aria-disabled"));
  return declared === "true" || declared === "mixed" ? declared : "false";
}

/** @type {(element: Element, attribute: string) => boolean} */
function inheritsTrue(element, attribute) {
  for (let at = /** @type {Element | null} */ (element); at; at = parentOf(at)) {
    if (at.getAttribute(attribute) === "true") return true;
  }
  return false;
}

/**
 * Whether assistive technology is told of it. Unlike `isVisible`, that holds for a transparent or tiny element.
 * @type {ElementTest}
 */
function isExposed(element) {
  if (inheritsTrue(element, "aria-hidden")) return false;
  let box = /** @type {Element | null} */ (element.closest("select") ?? element);
  while (box && getComputedStyle(box).display === "contents") box = parentOf(box);
  return box?.checkVisibility({ visibilityProperty: true }) ?? false;
}
