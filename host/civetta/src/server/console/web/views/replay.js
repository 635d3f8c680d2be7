// A session's steps on a timeline.

import { call, multipart, path } from "../api.js";
import { fill, h, reconcile, saveAs } from "../dom.js";
import { ask, field } from "../forms.js";
import { icon } from "../icons.js";
import { shot } from "../pictures.js";
import { saveReport } from "../report.js";
import { costOf, details, heading, summary } from "../steps.js";
import { entriesOf } from "../story.js";
import { button, empty } from "../widgets.js";
import { opening, span } from "../words.js";

/** @typedef {import("../connection.js").Connection} Connection */

const PLAY_MS = 1200;

/**
 * @param {Connection} connection
 * @param {Identity} me
 * @param {AbortSignal} signal
 * @param {string} [firstKey]
 */
export function replay(connection, me, signal, firstKey) {
  /** @type {Moment[]} */
  let moments = [];
  let [key, player] = [firstKey, 0];
  const position = () =>
    Math.max(
      moments.findIndex((moment) => moment.key === key),
      0,
    );
  const [picture, sides, address] = [
    h("div"),
    h("div", { class: "segments", role: "group", "aria-label": "Picture" }),
    h("span", "address"),
  ];
  const [strip, side, counter] = [
    h("div", "filmstrip"),
    h("aside", { class: "card side", "aria-label": "Details" }),
    h("span", "counter"),
  ];
  const outcome = h("ol", "steps outcome");
  /** @type {HTMLInputElement} */
  const slider = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Timeline",
    oninput: () => go(slider.valueAsNumber),
  });
  const play = h("button", { type: "button", class: "button bare", onclick: () => setPlaying(!player) });

  /** @param {boolean} isPlaying */
  function setPlaying(isPlaying) {
    clearInterval(player);
    if (isPlaying && position() === moments.length - 1) go(0);
    player = isPlaying
      ? setInterval(() => (position() + 1 < moments.length ? go(position() + 1) : setPlaying(false)), PLAY_MS)
      : 0;
    fill(play, icon(isPlaying ? "pause" : "play")).ariaLabel = isPlaying ? "Pause" : "Play";
  }

  /**
   * @param {Moment} moment
   * @param {"before" | "after"} shown
   */
  function showPicture(moment, shown) {
    fill(picture, shot(connection, moment, shown));
    const choice = (/** @type {"before" | "after"} */ own) => {
      const onclick = () => {
        showPicture(moment, own);
        sides.querySelectorAll("button")[own === "before" ? 0 : 1].focus();
      };
      return h(
        "button",
        { type: "button", "aria-pressed": String(own === shown), disabled: moment[own] === undefined, onclick },
        own,
      );
    };
    fill(address, connection.story.steps[moment[shown] ?? -1]?.url);
    fill(sides, choice("before"), choice("after"));
  }

  /** @param {number} index */
  function go(index) {
    const moment = moments[index];
    if (!moment) return;
    const { step, turn } = moment;
    key = moment.key;
    slider.value = String(index);
    slider.ariaValueText = `${index + 1} of ${moments.length}: ${summary(moment)}`;
    fill(counter, `${index + 1} / ${moments.length}`);
    showPicture(moment, moment.marked ?? "after");
    const figures = [
      turn && `Step ${turn.number}`,
      turn && costOf(turn),
      step && `${span(step.duration_ms)} in the browser`,
    ];
    const head = h("header", "", h("h2", "", summary(moment)), h("small", "", figures.filter(Boolean).join(" · ")));
    fill(side, head, h("div", "details", details(moment)));
    for (const [own, frame] of [...strip.querySelectorAll("button")].entries()) {
      frame.ariaCurrent = own === index ? "step" : null;
      if (own === index) strip.scrollTo({ left: frame.offsetLeft - (strip.clientWidth - frame.clientWidth) / 2 });
    }
  }

  const frame = (/** @type {Moment} */ moment) => {
    const onclick = () => go(moments.findIndex((other) => other.key === moment.key));
    const attributes = {
      type: "button",
      tabindex: -1,
      class: moment.result.Err && "bad",
      title: summary(moment),
      onclick,
    };
    return h(
      "button",
      attributes,
      shot(connection, moment),
      h("small", "", moment.result.Err && icon("alert"), String(moment.action.type)),
    );
  };
  const step = (/** @type {string} */ label, /** @type {"previous" | "next"} */ picture, /** @type {number} */ by) =>
    button(label, () => go(position() + by), { look: "bare", icon: picture });
  const transport = h(
    "div",
    "transport",
    play,
    step("Previous step", "previous", -1),
    step("Next step", "next", 1),
    slider,
    counter,
  );
  const exports = h(
    "div",
    "actions",
    me.scopes.includes("sessions") &&
      button("Save as workflow", () => saveWorkflow(connection, me), { icon: "workflows" }),
    button("Save as HTML", () => saveReport(connection), { icon: "download" }),
  );
  const screening = h("div", "card browser replaying", h("div", "toolbar", address, sides), picture, transport, strip);
  const [view, element] = [
    h("div", "split", h("div", "stage", screening, h("div", "afterword", outcome, exports)), side),
    h("div"),
  ];

  setPlaying(false);
  signal.addEventListener("abort", () => clearInterval(player));
  let known = "";
  connection.follow(() => {
    const entries = entriesOf(connection.story);
    const version = entries.map((entry) => entry.key + (entry.kind === "turn" ? entry.turn.model_ms : "")).join();
    if (version === known && element.hasChildNodes()) return;
    known = version;
    moments = entries.filter((entry) => entry.kind === "moment");
    const none = () => h("div", "card", empty("play", "Nothing to replay", "This session has taken no step."));
    reconcile(element, [moments.length > 0 ? ["view", () => view] : ["none", none]]);
    reconcile(
      strip,
      moments.map((moment) => [moment.key, () => frame(moment)]),
    );
    const last = entries.findLast((entry) => entry.kind === "ending");
    fill(outcome, last?.kind === "ending" && heading(last));
    slider.max = String(moments.length - 1);
    go(position());
  }, signal);
  return element;
}

/**
 * @param {Connection} connection
 * @param {Identity} me
 */
async function saveWorkflow({ id, story }, me) {
  /** @type {{workflow: string}} */
  const { workflow } = await call("GET", path`sessions/${id}/workflow/code`);
  const file = new Blob([workflow], { type: "application/json" });
  const download = () => saveAs(`workflow-${id.slice(0, 8)}.json`, file);
  if (!me.scopes.includes("functions")) return download();
  const wasTakenOver = story.steps.some(({ action }) => action.type === "by_hand");
  const content = [
    h("p", "hint", "It repeats these steps with no model. What was typed becomes variables."),
    wasTakenOver && h("p", "caution", "What a person did by hand is not part of it, so it may need those steps added."),
    field({ name: "name", label: "Name", required: true, value: opening(story.agents[0]?.task ?? "") }),
    h("div", "", button("Download the file", download, { icon: "download" })),
  ];
  ask("Save as workflow", content, "Save", async ({ name }) => {
    /** @type {{function_id: string}} */
    const saved = await call("POST", "functions", multipart({ name, file }));
    location.hash = `#/workflows/${saved.function_id}`;
  });
}
