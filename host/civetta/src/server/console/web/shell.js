// What surrounds the views: the navigation, and the page that asks for a key.

import { call, keepKey, Refusal } from "./api.js";
import { h } from "./dom.js";
import { field, form } from "./forms.js";
import { icon } from "./icons.js";
import { button, problem, prose } from "./widgets.js";
import { sentence } from "./words.js";

const THEME = "civetta-theme";

export const brand = () =>
  h("div", "brand", h("img", { src: new URL("logo.svg", import.meta.url).href, alt: "" }), "Civetta");

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

/** Choosing the system's own theme goes back to following the system. */
export function themeButton() {
  const flip = () => {
    if (localStorage.getItem(THEME)) localStorage.removeItem(THEME);
    else localStorage.setItem(THEME, matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
    applyTheme();
  };
  return button("Switch between light and dark", flip, { look: "bare", icon: "theme" });
}

/**
 * @param {Identity} me
 * @param {import("./icons.js").IconName[]} sections
 * @param {() => void} logOut
 */
export function sidebar(me, sections, logOut) {
  const links = sections.map((name) => h("a", { href: `#/${name}` }, icon(name), sentence(name)));
  const who = h(
    "div",
    "who",
    h("span", "", me.scopes.includes("admin") ? "Admin" : me.owner),
    h("small", "", `Version ${me.version}`),
  );
  const foot = h("div", "foot", who, themeButton(), button("Log out", logOut, { look: "bare", icon: "exit" }));
  return h("aside", "sidebar", brand(), h("nav", { "aria-label": "Sections" }, links), foot);
}

/**
 * @param {(me: Identity) => void} enter
 * @param {unknown} [trouble] why the key that was kept did not do
 */
export function login(enter, trouble) {
  const submit = async (/** @type {Record<string, string>} */ { key }) => {
    if (!/^[!-~]+$/.test(key.trim()))
      throw new Refusal(401, { message: "a key has no spaces or accents", hint: "copy it again" });
    keepKey(key.trim());
    enter(await call("GET", "whoami"));
  };
  const key = field({ name: "key", label: "API key", type: "password", required: true });
  key.querySelector("input")?.setAttribute("autocomplete", "current-password");
  const advice =
    "The admin key is `CIVETTA_API_KEY`, or was shown when the server first started. `civetta key create NAME` makes another.";
  const box = h("div", "card", h("h1", "", "Log in"), trouble ? problem(trouble) : null, form(key, "Log in", submit));
  return h("main", "gate", brand(), box, h("p", "hint", prose(advice)));
}
