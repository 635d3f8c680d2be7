// Line drawings on a grid of 20.

const PATHS = {
  alert: "M10 3 2.5 16.5h15zM10 8v4M10 14.2v.1",
  back: "M16 10H4M9 5l-5 5 5 5",
  check: "m4.5 10.5 3.5 3.5 7.5-8",
  download: "M10 3v10M6 9l4 4 4-4M4 16.5h12",
  exit: "M8 3.5H4v13h4M8.5 10H17M13.5 6.5 17 10l-3.5 3.5",
  files: "M5 2.5h6.5L15.5 6.5v11H5zM11 2.5V7h4.5",
  link: "m8 12 4-4M9 5.5l1-1a3.9 3.9 0 0 1 5.5 5.5l-1 1M11 14.5l-1 1A3.9 3.9 0 0 1 4.5 10l1-1",
  next: "m8 5 5 5-5 5",
  pause: "M7 4.5v11M13 4.5v11",
  personas: "M10 3a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 10 3M3.5 17c.5-3.2 3-4.7 6.5-4.7s6 1.5 6.5 4.7",
  play: "M6.5 4v12l9.5-6z",
  plugins: "M7 2.5V6M13 2.5V6M4.5 6h11v3a5.5 5.5 0 0 1-11 0zM10 14.5V18",
  plus: "M10 4v12M4 10h12",
  pointer: "m4.5 3 11.5 6-5 1.8L9 16z",
  previous: "m12 5-5 5 5 5",
  profiles: "M10 3l7.5 3.8L10 10.5 2.5 6.8zM2.5 10.3 10 14l7.5-3.7M2.5 13.7 10 17.5l7.5-3.8",
  question: "M3 4h14v9.5H9L5.5 17v-3.5H3z",
  reload: "M16 10a6 6 0 1 1-2-4.5L16 7.5M16 3.5v4h-4",
  sessions: "M2.5 4h15v12h-15zM2.5 7.5h15",
  stop: "M5.5 5.5h9v9h-9z",
  theme: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14v14M10 7l4-2.5M10 11l6.3-4M10 15l7-4.5",
  vaults: "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3M10 12v2",
  workflows: "M3 3h5.5v5.5H3zM11.5 11.5H17V17h-5.5zM5.7 8.5v3.3a2.5 2.5 0 0 0 2.5 2.5h3.3",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const create = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [picture, line] = [create("svg"), create("path")];
  line.setAttribute("d", PATHS[name]);
  picture.setAttribute("viewBox", "0 0 20 20");
  picture.setAttribute("class", "icon");
  picture.setAttribute("aria-hidden", "true");
  picture.append(line);
  return picture;
}
