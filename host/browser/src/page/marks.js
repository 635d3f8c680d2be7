// Drawing IDs over elements for a screenshot, and measuring what is to be pictured.

import { elementOf } from "./dom.js";

/** @type {HTMLElement | null} */
let markLayer = null;

/** @param {[id: string, left: number, top: number, width: number, height: number][]} marks in viewport coordinates */
export function drawMarks(marks) {
  const create = () => /** @type {HTMLElement} */ (document.createElementNS("http://www.w3.org/1999/xhtml", "div"));
  // As a popover it is drawn over dialogs too. Styles set through the CSSOM pass any content security policy.
  markLayer = create();
  markLayer.popover = "manual";
  markLayer.style.cssText = "all:initial;position:absolute;left:0;top:0;pointer-events:none";
  const root = markLayer.attachShadow({ mode: "open" });
  for (const [id, left, top, width, height] of marks) {
    const [box, tag] = [create(), create()];
    const colour = { I: "#0a58ca", B: "#c2185b", L: "#1b7f3b" }[id.charAt(0)] ?? "#8a4b00";
    box.style.cssText = `position:absolute;left:${left + scrollX}px;top:${top + scrollY}px;width:${width}px;
      height:${height}px;outline:1px solid ${colour}`;
    tag.style.cssText = `position:absolute;left:-1px;${top < 12 ? "top:0" : "bottom:100%"};padding:0 2px;
      font:bold 11px/12px sans-serif;color:#fff;background:${colour}`;
    tag.textContent = id;
    box.append(tag);
    root.append(box);
  }
  document.documentElement.append(markLayer);
  markLayer.showPopover();
}

export function eraseMarks() {
  markLayer?.remove();
  markLayer = null;
}

/**
 * Scrolls an element into view.
 * @param {number} key
 * @returns two opposite corners of it
 */
export function reveal(key) {
  const element = elementOf(key);
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return [
    { x: left, y: top },
    { x: right, y: bottom },
  ];
}

export function readExtent() {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  return { x: scrollX, y: scrollY, width: scrollWidth, height: scrollHeight, contentType: document.contentType };
}
