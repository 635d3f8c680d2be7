// The page with its IDs drawn, beside its observation, and a form for any action.

import { call, path } from "../api.js";
import { fill, h, imageOf } from "../dom.js";
import { field, form, schemaFields } from "../forms.js";
import { placeOver, screen } from "../pictures.js";
import { block, button, card, problem, prose } from "../widgets.js";
import { sentence, written } from "../words.js";

/** @typedef {import("../connection.js").Connection} Connection */
/** @typedef {{name: string, description: string, schema: Schema, plugin: string | null}} ActionInfo */
/** @typedef {{text: string, picture: string, elements: {id: string, name: string, area: Area}[]}} Inspection */

/**
 * @param {Connection} connection
 * @param {AbortSignal} signal
 */
export async function inspector(connection, signal) {
  const { session } = connection.story;
  const runner = actionRunner(connection.id, /** @type {Listed<ActionInfo>} */ (await call("GET", "actions")).items);
  const [picture, text, address] = [
    screen(session, h("p", "waiting", "Waiting for the page…")),
    block(),
    h("span", "address"),
  ];
  const highlight = (/** @type {string} */ id) => {
    for (const part of element.querySelectorAll("[data-id]"))
      part.classList.toggle("lit", part.getAttribute("data-id") === id);
  };
  const handle = (/** @type {string} */ id) => ({
    type: "button",
    "data-id": id,
    onclick: () => runner.aimAt(id),
    onmouseenter: () => highlight(id),
    onfocus: () => highlight(id),
  });

  let [isLooking, isStale] = [false, false];
  const look = async () => {
    isStale = true;
    if (isLooking) return;
    isLooking = true;
    while (isStale && !signal.aborted) {
      isStale = false;
      await call("GET", path`sessions/${connection.id}/page/inspection`).then(draw, (error) =>
        fill(picture, problem(error)),
      );
    }
    isLooking = false;
  };
  const draw = (/** @type {Inspection} */ inspection) => {
    const jpeg = new Blob([Uint8Array.from(atob(inspection.picture), (byte) => byte.charCodeAt(0))], {
      type: "image/jpeg",
    });
    const boxes = inspection.elements.map(({ id, name, area }) =>
      placeOver(
        h("button", { ...handle(id), class: `box kind-${id[0]}`, tabindex: -1, title: name }, h("span", "", id)),
        area,
        session,
      ),
    );
    fill(picture, imageOf(jpeg), h("div", { "aria-hidden": "true" }, boxes));
    const ids = new Set(inspection.elements.map(({ id }) => id));
    const parts = inspection.text.split(/\b([IBLFOM]\d+)\b/);
    fill(
      text,
      parts.map((part) => (ids.has(part) ? h("button", { ...handle(part), class: `id kind-${part[0]}` }, part) : part)),
    );
    fill(address, connection.story.session.url);
  };

  const browser = h(
    "div",
    "card browser",
    h("div", "toolbar", address, button("Look again", look, { icon: "reload" })),
    picture,
  );
  const observation = h(
    "aside",
    "card side observation",
    h("header", "", h("h2", "", "Observation"), h("small", "", "As a model gets it. Choose an ID to act on it.")),
    text,
  );
  const element = h("div", "inspector", h("div", "split", h("div", "stage", browser), observation), runner.element);
  let seen = -1;
  connection.follow(() => {
    if (seen !== connection.story.steps.length) look();
    seen = connection.story.steps.length;
  }, signal);
  return element;
}

/**
 * @param {string} session
 * @param {ActionInfo[]} actions
 */
function actionRunner(session, actions) {
  const [place, answer] = [h("div"), h("div", { class: "answer", role: "status" })];
  const options = actions.map(
    ({ name, plugin }) => /** @type {[string, string]} */ ([name, plugin ? `${name} (plugin)` : name]),
  );
  const chooser = field({ name: "type", label: "Action", options, value: "goto" });
  const select = /** @type {HTMLSelectElement} */ (chooser.querySelector("select"));
  const choose = () => {
    const { name, description, schema } = actions[select.selectedIndex];
    const { elements, read } = schemaFields(schema);
    const run = async (/** @type {Record<string, string>} */ values) => {
      fill(answer);
      /** @type {{outcome?: Outcome, error?: Fault}} */
      const { outcome, error } = await call("POST", path`sessions/${session}/page/execute`, {
        ...read(values),
        type: name,
      });
      const said =
        outcome && [outcome.message || "done", ...(outcome.events ?? [])].map((line) => h("p", "", sentence(line)));
      fill(
        answer,
        error ? problem(error) : h("div", "success", said, outcome?.data !== undefined && block(written(outcome.data))),
      );
    };
    fill(place, form([h("p", "hint", prose(description)), h("div", "fields", elements)], "Run", run));
    fill(answer);
  };
  select.addEventListener("change", choose);
  choose();

  const idField = () => /** @type {HTMLInputElement | null} */ (place.querySelector("[name=id]"));
  const aimAt = (/** @type {string} */ id) => {
    if (!idField() || ["fill", "click"].includes(select.value)) {
      select.value = id.startsWith("I") ? "fill" : "click";
      choose();
    }
    const input = idField();
    if (input) input.value = id;
    /** @type {HTMLElement | null} */ (place.querySelector("[name=value]") ?? place.querySelector(".primary"))?.focus();
  };
  return { element: card("Run an action", null, h("div", "body runner", chooser, h("div", "", place, answer))), aimAt };
}
