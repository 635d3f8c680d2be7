// What the host can call in a document. These modules run in an isolated world, out of the page's reach.

import { aim, aimThrough, pressVerdict, probe, project } from "./aim.js";
import { fillCaptcha, findCaptchas } from "./captchas.js";
import { countNodes, frameNames, noteListeners } from "./census.js";
import { collect } from "./collect.js";
import { adoptClosedRoot, elementOf, holdInput, keyOf } from "./dom.js";
import {
  acceptsDrop,
  focusField,
  primeSelect,
  readFacts,
  readField,
  readFocus,
  readMarkup,
  setOptions,
  setPicker,
} from "./fields.js";
import { readLocators, readSightings } from "./locators.js";
import { drawMarks, eraseMarks, readExtent, reveal } from "./marks.js";
import { finishScroll, planScroll, raiseInPane } from "./scrolling.js";
import { entrust, insertSecret, locateFrame, paintOver, untilDrawn } from "./secrecy.js";
import { matchStep } from "./selectors.js";
import { beginAction, nextChange, nextFrame, quiet, useTimerChannel } from "./settle.js";
import { noteSheet } from "./sheets.js";
import { beginVigil, endVigil, locateSecrets, reportVigil } from "./vigil.js";
import { isVisible } from "./visibility.js";

/** @param {string} timerChannel */
export function createApi(timerChannel) {
  useTimerChannel(timerChannel);
  return {
    ...{ aim, aimThrough, pressVerdict, probe, project },
    ...{ collect, countNodes, noteListeners, noteSheet, elementOf, holdInput, acceptsDrop },
    ...{ focusField, primeSelect, readFacts, readField, readFocus, readMarkup, setOptions, setPicker },
    ...{ drawMarks, eraseMarks, readExtent, reveal, finishScroll, planScroll, raiseInPane },
    ...{ beginAction, nextChange, nextFrame, quiet },
    ...{ entrust, insertSecret, paintOver, fillCaptcha, findCaptchas },
    ...{ locateFrame, untilDrawn, beginVigil, endVigil, locateSecrets, reportVigil },
    readSessionStorage: () =>
      Object.fromEntries(Object.keys(sessionStorage).map((key) => [key, sessionStorage.getItem(key)])),
    ...{ readLocators, readSightings },
    document: () => document,
    isReady: () => true,

    /** @param {ShadowRoot[]} roots */
    adoptClosedRoots: (...roots) => roots.forEach(adoptClosedRoot),

    /**
     * @param {string} frame
     * @param {Element} owner
     */
    noteFrame(frame, owner) {
      frameNames.set(owner, frame);
      return keyOf(owner);
    },

    /**
     * @param {Parameters<typeof matchStep>[0]} step
     * @param {number[] | null} scopes
     */
    match(step, scopes) {
      const matches = matchStep(step, scopes?.map(elementOf) ?? [document]);
      return matches.map((element) => [keyOf(element), frameNames.get(element) ?? null]);
    },

    /** @param {number[]} keys */
    areVisible: (keys) => keys.map((key) => isVisible(elementOf(key))),
  };
}
