// Reading computed styles is most of what a capture costs, and a large page is mostly alike elements. Once enough of a
// kind have given the same answer, the rest are taken to give it too. Whether each is drawn, and where, is always asked.

/** @import {Markup} from "./markup.js" */

const ENOUGH_ALIKE = 8;

/** The answers that elements of one kind have given to one question. */
export class Answers {
  answer = "";
  count = 0;

  /** The answer that can be relied on, or "". */
  get settled() {
    return this.count >= ENOUGH_ALIKE ? this.answer : "";
  }

  /** @param {string} answer "" for one that must never be assumed */
  note(answer) {
    if (this.count === 0) this.answer = answer;
    else if (this.answer !== answer) this.answer = "";
    this.count++;
    return answer;
  }
}

/** The elements that have the same tag and attributes, as have all their ancestors. It lasts for one capture. */
export class Kind {
  /** @type {Map<Markup, Kind> | null} */
  children = null;
  /** Their `display`, if they neither clip, fade nor leave the flow. */
  plainDisplay = new Answers();
  cursor = new Answers();
  legibility = new Answers();
  /** @type {boolean | undefined} Whether they keep their white space. It hides nothing, so the first answers for all. */
  keepsSpace = undefined;

  /** @param {Markup} markup that of a child of one of this kind */
  child(markup) {
    this.children ??= new Map();
    let kind = this.children.get(markup);
    if (!kind) {
      kind = new Kind();
      this.children.set(markup, kind);
    }
    return kind;
  }
}
