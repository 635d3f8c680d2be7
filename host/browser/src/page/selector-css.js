// CSS whose combinators cross shadow boundaries, with Playwright's pseudo-classes.

import { containerOf, elementsFrom, holdsPassword, textTest, unionInOrder } from "./selector-tree.js";
import { isVisible } from "./visibility.js";

/** @import { Compound, Condition, ElementTest, Scope } from "./selectors.js" */

/** @type {(list: Compound[][], scope: Scope) => Element[]} */
export function queryCss(list, scope) {
  return unionInOrder(list.map((complex) => cssCandidates(complex, scope).filter(complexTest(complex, scope))));
}

/**
 * Throws for what the browser rejects, also where no element would have been tested against it.
 * @type {(list: Compound[][]) => void}
 */
export function checkNativeCss(list) {
  for (const { native, conditions } of list.flat()) {
    try {
      document.createDocumentFragment().querySelector(native || "*");
    } catch {
      throw new SyntaxError(`\`${native}\` is not valid CSS`);
    }
    for (const condition of conditions) {
      if (condition.kind === "nthMatch") checkNativeCss(condition.of[0]);
      else if ("of" in condition && Array.isArray(condition.of)) checkNativeCss(condition.of);
    }
  }
}

/** @type {(compound: Compound) => boolean} */
function namesScope({ conditions }) {
  return conditions.some(({ kind }) => kind === "scope");
}

/** @type {(complex: Compound[], scope: Scope) => Element[]} */
function cssCandidates(complex, scope) {
  const leavesScope = complex.some((compound, at) => namesScope(compound) && /[+~]/.test(complex[at + 1]?.combinator));
  return elementsFrom((leavesScope && scope instanceof Element && containerOf(scope)) || scope);
}

/**
 * Matches from right to left. Unless the selector names `:scope`, all of it must match strictly inside the scope.
 * @type {(complex: Compound[], scope: Scope, limit?: Scope | null) => ElementTest}
 */
function complexTest(complex, scope, limit = scope) {
  const boundary = complex.some(namesScope) ? null : limit;
  /** @type {(position: number) => ElementTest} */
  const testUpTo = (position) => {
    const { native, conditions, combinator } = complex[position];
    const tests = conditions.map((condition) => conditionTest(condition, scope, boundary));
    if (position > 0) tests.unshift(relationTest(combinator, testUpTo(position - 1), boundary));
    return (element) =>
      element !== boundary && (native === "" || element.matches(native)) && tests.every((test) => test(element));
  };
  return testUpTo(complex.length - 1);
}

/** @type {(combinator: string, test: ElementTest, boundary: Scope | null) => ElementTest} */
function relationTest(combinator, test, boundary) {
  const sideways = combinator === "+" || combinator === "~";
  const repeats = combinator === " " || combinator === "~";
  // Remembering each answer keeps `div div div a` linear in the size of the page.
  /** @type {Map<Element, boolean>} */
  const answers = new Map();
  return (element) => {
    const passed = [];
    let answer;
    for (let at = /** @type {Element | null} */ (element); answer === undefined; ) {
      at = at && (sideways ? at.previousElementSibling : containerOf(at));
      if (at === null || at === boundary) break;
      answer = answers.get(at) ?? (test(at) || (repeats ? undefined : false));
      passed.push(at);
    }
    for (const relative of passed) answers.set(relative, answer ?? false);
    return answer ?? false;
  };
}

/** @type {(condition: Condition, scope: Scope, boundary: Scope | null) => ElementTest} */
function conditionTest(condition, scope, boundary) {
  switch (condition.kind) {
    case "scope":
      return (element) => element === (scope instanceof Document ? scope.documentElement : scope);
    case "visible":
      return (element) => isVisible(element);
    case "notSecret":
      return (element) => !holdsPassword(element);
    case "hasText":
    case "text":
    case "ownText":
      return textTest(condition.kind, condition.of);
    case "is":
    case "not": {
      const tests = condition.of.map((complex) => complexTest(complex, scope, boundary));
      return (element) => tests.some((test) => test(element)) === (condition.kind === "is");
    }
    case "has":
      return (element) =>
        condition.of.some((complex) => cssCandidates(complex, element).some(complexTest(complex, element)));
    case "nthMatch": {
      const chosen = queryCss(condition.of[0], scope)[condition.of[1] - 1];
      return (element) => element === chosen;
    }
  }
}
