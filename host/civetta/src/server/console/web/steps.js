// Steps as the live view, the replay and the saved report draw them.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { tokensOf } from "./story.js";
import { block, problem } from "./widgets.js";
import { count, sentence, span, written } from "./words.js";

/** @type {Record<string, string>} */
const ENDINGS = {
  completed: "Done",
  "gave-up": "Gave up",
  "needs-person": "Nobody answered",
  "step-limit": "Out of steps",
  "token-limit": "Out of tokens",
  "time-limit": "Out of time",
  stuck: "Stuck",
  cancelled: "Stopped",
};

/** @param {AgentRun} run */
export const endingOf = (run) => ENDINGS[run.ending ?? ""] ?? "Failed";

/** @param {{action: Action, result: ActionResult}} moment */
export function summary({ action, result }) {
  const words = result.Err?.message ?? (action.type === "help" ? `asked: ${action.reason}` : result.Ok?.message);
  return sentence(words || (action.type === "completion" ? "gave its answer" : String(action.type)));
}

/** @param {Turn} turn */
export const costOf = (turn) =>
  tokensOf(turn) > 0 ? `${count(tokensOf(turn), "token")} · ${span(turn.model_ms)}` : "";

/**
 * A task, a turn or an ending.
 * @param {Exclude<Entry, Moment>} entry
 */
export function heading(entry) {
  if (entry.kind === "turn") {
    const { turn } = entry;
    return h(
      "li",
      "turn",
      h("div", "line", h("b", "", `Step ${turn.number}`), h("small", "", costOf(turn))),
      turn.remark && h("p", "", turn.remark),
    );
  }
  const { run } = entry;
  if (entry.kind === "task")
    return h("li", "task", h("div", "line", h("b", "", "Task"), h("small", "", run.model)), h("p", "", run.task));
  const title = h("b", "", icon(run.success ? "check" : "alert"), endingOf(run));
  return h(
    "li",
    `ending ${run.success ? "good" : "bad"}`,
    title,
    h("p", "", run.answer),
    run.error?.hint && h("p", "hint", sentence(run.error.hint)),
  );
}

/** @param {string} text an observation, or the changes to one */
export function pageText(text) {
  const tone = (/** @type {string} */ line) => ({ "+ ": "added", "- ": "removed", "~ ": "changed" })[line.slice(0, 2)];
  return block(text.split("\n").map((line) => h("span", { class: tone(line) }, `${line}\n`)));
}

/** @param {Moment} moment */
export function details({ action, result, step, inner, turn, nextTurn }) {
  const part = (/** @type {string} */ title, /** @type {Child[]} */ ...content) =>
    h("section", "", h("h3", "", title), content);
  const list = (/** @type {string[]} */ lines) =>
    lines.length > 0 &&
    h(
      "ul",
      "",
      lines.map((line) => h("li", "", sentence(line))),
    );
  const { events = [], data } = result.Ok ?? {};
  const isByHand = action.type === "by_hand";
  const verdict = action.type === "completion" && turn?.verdict;
  // An action that names its address does not repeat it as an event.
  const arrival = result.Ok?.page_replaced && !events.some((event) => event.startsWith("navigated"));
  const appeared = !nextTurn?.shown && step?.trace?.appeared;
  const changes = [
    !isByHand &&
      list([...events, ...(arrival ? [`loaded ${step?.url}`] : []), ...(appeared ? [`“${appeared}” appeared`] : [])]),
    nextTurn?.shown && [
      turn && turn.actions.length > 1 && h("p", "hint", `After all ${turn.actions.length} actions of this step:`),
      pageText(nextTurn.shown),
    ],
  ].filter(Boolean);
  return [
    result.Err && part("Error", problem(result.Err)),
    part(
      "What it did",
      turn?.remark && h("blockquote", "", turn.remark),
      isByHand ? list(events) : block(written(action)),
      list(inner.map(summary)),
    ),
    data !== undefined && part("What it gave", block(written(data))),
    verdict && part(verdict.is_valid ? "The validator agreed" : "The validator disagreed", h("p", "", verdict.reason)),
    step &&
      !isByHand &&
      part("What changed", changes.length > 0 ? changes : h("p", "hint", "No navigation, dialog or download.")),
    turn &&
      part(
        "What the model was shown",
        turn.shown ? pageText(turn.shown) : h("p", "hint", "Nothing new since its last step."),
      ),
  ];
}
