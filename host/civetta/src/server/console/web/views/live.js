// The page as it is now, beside the steps as they come.

import { call, path } from "../api.js";
import { every, fill, h, reconcile } from "../dom.js";
import { dialog, field, form } from "../forms.js";
import { icon } from "../icons.js";
import { forwardInput } from "../input.js";
import { placeOver, screen, shot } from "../pictures.js";
import { costOf, heading, summary } from "../steps.js";
import { entriesOf, tokensOf } from "../story.js";
import { button, empty } from "../widgets.js";
import { place, span } from "../words.js";
import { questions } from "./question.js";

/** @typedef {import("../connection.js").Connection} Connection */

/**
 * @param {Connection} connection
 * @param {Identity} me
 * @param {AbortSignal} signal
 * @param {(key?: string) => void} showStep
 */
export function live(connection, me, signal, showStep) {
  const left = h("div", "stage", questions(connection, signal), browser(connection, signal, showStep));
  const right = h(
    "aside",
    { class: "card side", "aria-label": "Steps" },
    totals(connection, signal),
    steps(connection, signal, showStep),
    composer(connection, me, signal),
  );
  return h("div", "split", left, right);
}

/**
 * @param {Connection} connection
 * @param {AbortSignal} signal
 * @param {() => void} showReplay
 */
function browser(connection, signal, showReplay) {
  const { session } = connection.story;
  const canvas = h("canvas", {
    role: "img",
    "aria-label": "The page, live",
    width: session.viewport_width,
    height: session.viewport_height,
  });
  const surface = h("textarea", {
    class: "surface",
    "aria-label": "The page. Keys go to it until you press Shift+Escape.",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
  });
  const [marks, veil, tabStrip, foot] = [h("div"), h("div", "veil"), h("div", "tab-strip"), h("div", "browser-foot")];
  const address = h("input", { class: "address", "aria-label": "Address", spellcheck: "false" });
  const handle = h("button", {
    type: "button",
    onclick: () => (connection.control === "nobody" ? connection.takeOver() : connection.handBack()),
  });
  const moves = [
    button("Back", () => connection.command({ do: "go_back" }), { look: "bare", icon: "back" }),
    button("Reload", () => connection.command({ do: "reload" }), { look: "bare", icon: "reload" }),
  ];
  const element = h(
    "div",
    "card browser",
    h("div", "toolbar", connection.story.only_watches ? address : [moves, address, handle]),
    tabStrip,
    screen(session, canvas, marks, surface, veil),
    foot,
  );

  let hasFrame = false;
  connection.watch(async (frame) => {
    const picture = await createImageBitmap(frame);
    canvas.getContext("2d")?.drawImage(picture, 0, 0, canvas.width, canvas.height);
    picture.close();
    if (hasFrame) return;
    hasFrame = true;
    update();
  }, signal);
  forwardInput(
    surface,
    session,
    (gesture) => connection.command({ do: "gesture", gesture }),
    () => handle.focus(),
  );
  address.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter" || address.readOnly) return;
    connection.command({ do: "goto", url: address.value });
    surface.focus({ preventScroll: true });
  });

  const onChoices = (/** @type {Event} */ event) => offer(connection, /** @type {CustomEvent} */ (event).detail);
  connection.addEventListener("choices", onChoices, { signal });

  const advice = () => {
    const dialogs = field({ name: "dialogs", label: "Accept confirmation dialogs", type: "checkbox" });
    dialogs.addEventListener("change", () =>
      connection.command({ do: "accept_dialogs", on: dialogs.querySelector("input")?.checked }),
    );
    return h(
      "div",
      "",
      h(
        "span",
        "",
        "You have the page. Passwords are not recorded. ",
        h("kbd", "", "Shift+Esc"),
        " frees the keyboard.",
      ),
      dialogs,
    );
  };
  /** @returns {[string, () => Element][]} */
  const veiling = () => {
    if (!connection.isOpen)
      return [
        [
          "ended",
          () =>
            empty(
              "sessions",
              "The session has ended",
              "Each step was kept.",
              button("See the replay", () => showReplay(), { look: "primary", icon: "play" }),
            ),
        ],
      ];
    if (connection.isLost) return [["lost", () => empty("alert", "The connection was lost", "Trying again…")]];
    return hasFrame ? [] : [["waiting", () => h("p", "waiting", "Waiting for the browser…")]];
  };
  function update() {
    const { control, tabs, isTakenOver, isOpen, isLost, story } = connection;
    const [isYours, wasYours] = [control === "yours", element.classList.contains("yours")];
    const isOthers = isTakenOver && control === "nobody";
    element.classList.toggle("yours", isYours);
    surface.hidden = address.readOnly = moves[0].disabled = moves[1].disabled = !isYours;
    handle.className = isYours ? "button accent" : "button";
    handle.disabled = !isOpen || isLost || isOthers;
    const label = { nobody: isOthers ? "Taken over" : "Take over", asked: "Waiting…", yours: "Hand back" }[control];
    if (handle.textContent !== label) fill(handle, icon("pointer"), label);
    if (isYours && !wasYours) surface.focus({ preventScroll: true });
    if (document.activeElement !== address || !isYours)
      address.value = tabs.find(({ current }) => current)?.url ?? story.session.url;
    reconcile(foot, isYours ? [["advice", advice]] : []);
    reconcile(veil, veiling());
    reconcile(
      tabStrip,
      (tabs.length > 1 ? tabs : []).map(({ title, url, current }, index) => {
        const onclick = () => connection.command({ do: "switch_tab", index });
        const make = () =>
          h(
            "button",
            { type: "button", "aria-current": current && "true", disabled: !isYours, onclick },
            title || place(url),
          );
        return [JSON.stringify([index, title, url, current, isYours]), make];
      }),
    );
  }
  connection.follow(update, signal);

  let seen = connection.story.steps.length;
  connection.follow(() => {
    const { steps } = connection.story;
    if (steps.length === seen) return;
    seen = steps.length;
    const [previous, last] = [steps.at(-2), steps.at(-1)];
    const hasStayed = last?.url === previous?.url && !last?.result.Ok?.page_replaced;
    fill(marks, hasStayed && last?.spot && placeOver(h("span", "mark fading"), last.spot.area, session));
  }, signal);
  return element;
}

/**
 * Stands in for a `<select>`'s own list, which is not in the picture.
 * @param {Connection} connection
 * @param {Choices} choices
 */
function offer(connection, { id, name, labels }) {
  dialog(name || "Choose", (close) => {
    const choose = (/** @type {string} */ label) => {
      connection.command({ do: "choose", id, label });
      close();
    };
    return [
      h(
        "div",
        "choices",
        labels.map((label) => button(label || "—", () => choose(label))),
      ),
      h("div", "actions", button("Cancel", close)),
    ];
  });
}

/**
 * @param {Connection} connection
 * @param {AbortSignal} signal
 */
function totals(connection, signal) {
  const element = h("dl", "totals");
  const update = () => {
    const { agents, steps, session } = connection.story;
    const tokens = agents.flatMap((run) => run.steps).reduce((sum, turn) => sum + tokensOf(turn), 0);
    const since = (/** @type {string} */ start, /** @type {string | null} */ end) =>
      (end ? Date.parse(end) : Date.now()) - Date.parse(start);
    const working = agents.reduce((sum, run) => sum + since(run.created_at, run.closed_at), 0);
    const time =
      agents.length > 0 ? working : connection.isOpen ? since(session.created_at, null) : session.duration * 1000;
    const figures = {
      Actions: steps.filter(({ depth }) => depth === 0).length,
      Tokens: tokens.toLocaleString("en"),
      Time: span(time),
    };
    fill(
      element,
      Object.entries(figures).map(([name, figure]) => h("div", "", h("dt", "", name), h("dd", "", figure))),
    );
  };
  connection.follow(update, signal);
  every(1000, signal, update);
  return element;
}

/**
 * @param {Connection} connection
 * @param {AbortSignal} signal
 * @param {(key: string) => void} showStep
 */
function steps(connection, signal, showStep) {
  const list = h("ol", { class: "steps", "aria-live": "polite" });
  const row = (/** @type {Moment} */ moment) => {
    const kind = h(
      "small",
      "",
      h("code", "", String(moment.action.type)),
      moment.step && span(moment.step.duration_ms),
    );
    const opener = h(
      "button",
      { type: "button", onclick: () => showStep(moment.key) },
      moment.step && shot(connection, moment),
      h("div", "", h("span", "", summary(moment)), kind),
    );
    return h("li", moment.result.Err ? "moment bad" : "moment", opener);
  };
  let isAtEnd = true;
  list.addEventListener("scroll", () => (isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40));
  connection.follow(() => {
    /** @type {[string, () => Element][]} */
    const rows = entriesOf(connection.story).map((entry) => [
      entry.kind === "turn" ? entry.key + costOf(entry.turn) : entry.key,
      () => (entry.kind === "moment" ? row(entry) : heading(entry)),
    ]);
    const { running, isTakenOver } = connection;
    const doing = running?.question ? "Waiting for an answer" : isTakenOver ? "Waiting for the page" : "Working";
    if (running) rows.push([doing, () => h("li", "working", doing)]);
    if (rows.length === 0)
      rows.push([
        "none",
        () =>
          h(
            "li",
            "",
            empty("workflows", "No steps yet", "They appear here as they are taken, by an agent, a client or you."),
          ),
      ]);
    reconcile(list, rows);
    if (isAtEnd) requestAnimationFrame(() => list.scrollTo(0, list.scrollHeight));
  }, signal);
  return list;
}

/**
 * Stops the agent, or gives it another task.
 * @param {Connection} connection
 * @param {Identity} me
 * @param {AbortSignal} signal
 */
function composer(connection, me, signal) {
  const element = h("div", "composer");
  const stopper = (/** @type {string} */ id) =>
    button("Stop the agent", () => call("DELETE", path`agents/${id}/stop`), { icon: "stop" });
  const starter = () =>
    form(
      h("input", {
        name: "task",
        required: true,
        autocomplete: "off",
        "aria-label": "Task",
        placeholder: "Give it a task here…",
      }),
      "Run",
      ({ task }) => {
        connection.handBack();
        return call("POST", "agents/start", { session_id: connection.id, task, interactive: true, session_offset: 0 });
      },
    );
  connection.follow(() => {
    const id = connection.running?.agent_id;
    if (!connection.isOpen || !me.scopes.includes("agents")) reconcile(element, []);
    else reconcile(element, id ? [[id, () => stopper(id)]] : me.model ? [["start", starter]] : []);
  }, signal);
  return element;
}
