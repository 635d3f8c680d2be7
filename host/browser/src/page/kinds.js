// Reading computed styles is most of what a capture costs, and a large page is mostly alike elements. Once enough of a
// kind have given the same answer, the rest are taken to give it too. Whether each is drawn, and where, is always asked.

const ENOUGH_ALIKE = 8;
/** These differ among alike elements, and styles seldom go by them. */
const INDIVIDUAL_ATTRIBUTES = new Set(["id", "href", "src", "srcset", "alt", "title", "name", "value", "aria-label"]);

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
  /** @type {Map<string, Kind> | null} */
  children = null;
  /** Their `display`, if they neither clip, fade nor leave the flow. */
  plainDisplay = new Answers();
  cursor = new Answers();
  legibility = new Answers();

  /**
   * @param {Element} element a child of one of this kind
   * @param {string} tag
   * @param {string[]} attributes their names
   */
  child(element, tag, attributes) {
    let key = tag;
    for (const name of attributes) {
      if (!INDIVIDUAL_ATTRIBUTES.has(name)) key += ` ${name}=${element.getAttribute(name)}`;
      else if (name === "href") key += " href";
    }
    this.children ??= new Map();
    let kind = this.children.get(key);
    if (!kind) {
      kind = new Kind();
      this.children.set(key, kind);
    }
    return kind;
  }
}
