// A session as one HTML file, which has no script and loads nothing.

import { h, saveAs } from "./dom.js";
import { pictured, screen } from "./pictures.js";
import { details, heading, summary } from "./steps.js";
import { entriesOf } from "./story.js";
import { facts } from "./widgets.js";
import { span } from "./words.js";

const POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/** @param {import("./connection.js").Connection} connection */
export async function saveReport(connection) {
  const { session } = connection.story;
  const figure = async (/** @type {Moment} */ moment, /** @type {"before" | "after"} */ side) => {
    const likeness = moment[side] === undefined ? null : await connection.likeness(moment[side]);
    const element = h(
      "figure",
      "",
      screen(
        session,
        pictured(connection.story, moment, side, likeness, () => h("img")),
      ),
      h("figcaption", "", side),
    );
    if (likeness?.shot) element.querySelector("img")?.setAttribute("data-source", await asDataUrl(likeness.shot.jpeg));
    return element;
  };
  const entries = entriesOf(connection.story).map(async (entry) => {
    if (entry.kind !== "moment") return heading(entry);
    const figures = [
      entry.marked === "before" && (await figure(entry, "before")),
      entry.step && (await figure(entry, "after")),
    ];
    const where = entry.step && h("p", "hint", `${entry.step.url} · ${span(entry.step.duration_ms)}`);
    return h(
      "li",
      "card",
      h("div", "", h("h2", "", summary(entry)), where, figures),
      h("div", "details", details(entry)),
    );
  });
  const title = connection.story.agents[0]?.task ?? `Session ${connection.id.slice(0, 8)}`;
  const about = facts([
    ["Session", connection.id],
    ["Started", new Date(session.created_at).toUTCString()],
    ["Lasted", span(session.duration * 1000)],
    ["Viewport", `${session.viewport_width} × ${session.viewport_height}`],
    ["Error", session.error],
  ]);
  const body = h("body", "report", h("h1", "", title), about, h("ol", "steps", await Promise.all(entries)));
  // In the console's own document, its policy would refuse these pictures.
  for (const image of document.implementation.createHTMLDocument().adoptNode(body).querySelectorAll("img")) {
    image.src = image.dataset.source ?? "";
    image.removeAttribute("data-source");
  }
  const head = [
    h("meta", { charset: "utf-8" }),
    h("meta", { "http-equiv": "Content-Security-Policy", content: POLICY }),
    h("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    h("title", "", title),
  ];
  const styles = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText));
  const parts = [
    '<!doctype html><html lang="en">',
    ...head.map((tag) => tag.outerHTML),
    `<style>${styles.join("\n")}</style>`,
    body.outerHTML,
  ];
  saveAs(`civetta-${connection.id.slice(0, 8)}.html`, new Blob(parts, { type: "text/html" }));
}

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
function asDataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
