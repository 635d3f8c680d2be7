// Turns what a person does over the live picture into gestures for the page.

import { toast } from "./widgets.js";

const LONGEST_PASTE = 100_000;

/** @param {MouseEvent | KeyboardEvent} event */
const modifiersOf = (event) => +event.altKey | (+event.ctrlKey << 1) | (+event.metaKey << 2) | (+event.shiftKey << 3);

/**
 * @param {HTMLTextAreaElement} surface lies unseen over the picture. As a field, it is given pastes and composed text.
 * @param {SessionInfo} session
 * @param {(gesture: object) => void} pass
 * @param {() => void} leave is called on Shift+Escape, the one key that the page does not get
 */
export function forwardInput(surface, session, pass, leave) {
  const scale = () => session.viewport_width / surface.getBoundingClientRect().width;
  const pointer = (/** @type {MouseEvent} */ event) => {
    const { left, top } = surface.getBoundingClientRect();
    const at = { x: (event.clientX - left) * scale(), y: (event.clientY - top) * scale() };
    return { at, buttons: event.buttons, modifiers: modifiersOf(event) };
  };
  const press = (/** @type {MouseEvent} */ event, /** @type {boolean} */ down) =>
    pass({ kind: "button", ...pointer(event), down, button: event.button, clicks: Math.min(event.detail, 3) || 1 });

  surface.addEventListener("mousedown", (event) => {
    event.preventDefault();
    surface.focus({ preventScroll: true });
    press(event, true);
    // The button may come up anywhere.
    addEventListener("mouseup", (release) => press(release, false), { once: true });
  });
  surface.addEventListener("mousemove", (event) => pass({ kind: "move", ...pointer(event) }));
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  const scroll = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    pass({ kind: "wheel", ...pointer(event), by: { x: event.deltaX, y: event.deltaY } });
  };
  surface.addEventListener("wheel", scroll, { passive: false });
  surface.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") return;
    pass({ kind: "wheel", ...pointer(event), by: { x: -event.movementX * scale(), y: -event.movementY * scale() } });
  });

  const key = (/** @type {KeyboardEvent} */ event) => {
    const { key, code, keyCode: key_code } = event;
    const isAltGraph = event.getModifierState("AltGraph");
    const isShortcut = (event.ctrlKey || event.metaKey) && !isAltGraph;
    const isPaste = (isShortcut && key.toLowerCase() === "v") || (event.shiftKey && key === "Insert");
    if (isPaste || event.isComposing || ["Dead", "Process", "Unidentified"].includes(key)) return;
    event.preventDefault();
    if (key === "Escape" && event.shiftKey) return leave();
    const text = isShortcut ? null : key === "Enter" ? "\r" : key.length === 1 ? key : null;
    // With these held, the page would take a character that needs AltGr or Option for a shortcut.
    const modifiers = text && key !== "Enter" ? modifiersOf(event) & 8 : modifiersOf(event);
    pass({ kind: "key", down: event.type === "keydown", key, code, key_code, text, modifiers });
  };
  surface.addEventListener("keydown", key);
  surface.addEventListener("keyup", key);

  const enterText = () => {
    const text = surface.value.toWellFormed();
    surface.value = "";
    if (text.length > LONGEST_PASTE)
      toast(`nothing was pasted: the limit is ${LONGEST_PASTE.toLocaleString("en")} characters`, "bad");
    else if (text) pass({ kind: "text", text });
  };
  surface.addEventListener("input", (event) => /** @type {InputEvent} */ (event).isComposing || enterText());
  surface.addEventListener("compositionend", enterText);
}
