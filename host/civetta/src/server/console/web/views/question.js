// What a session needs a person for: an agent's question, an approval, or a captcha.

import { h, reconcile } from "../dom.js";
import { form } from "../forms.js";
import { icon } from "../icons.js";
import { button, facts } from "../widgets.js";
import { sentence } from "../words.js";

/** @typedef {import("../connection.js").Connection} Connection */

/**
 * @param {Connection} connection
 * @param {AbortSignal} signal
 */
export function questions(connection, signal) {
  const element = h("div", { class: "questions", "aria-live": "assertive" });
  connection.follow(() => {
    const { running: run, story, isOpen } = connection;
    const [question, fault] = [run?.question, story.steps.at(-1)?.result.Err];
    if (story.only_watches) {
      const told = () => frame("The agent waits for an answer", h("p", "", sentence(question?.text ?? "")));
      reconcile(element, question ? [[String(question.number), told]] : []);
    } else if (run && question) {
      reconcile(element, [[`${run.agent_id} ${question.number}`, () => asked(connection, run, question)]]);
    } else if (!run && isOpen && fault?.code === "needs-person" && connection.control === "nobody") {
      const offer = h(
        "div",
        "actions",
        button("Take over to solve it", () => connection.takeOver(), { look: "primary", icon: "pointer" }),
      );
      reconcile(element, [["captcha", () => frame("This needs a person", h("p", "", sentence(fault.message)), offer)]]);
    } else {
      reconcile(element, []);
    }
  }, signal);
  return element;
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
const frame = (title, ...content) => h("section", "question", h("h2", "", icon("question"), title), content);

/**
 * @param {Connection} connection
 * @param {AgentRun} run
 * @param {Question} question
 */
function asked(connection, run, { text, submission }) {
  const input = (/** @type {string} */ label, /** @type {string} */ placeholder) =>
    h("input", { name: "answer", autocomplete: "off", "aria-label": label, placeholder });
  if (!submission) {
    const send = (/** @type {Record<string, string>} */ { answer }) =>
      connection.reply(run, { answer: answer || "Done. Go on." });
    return frame(
      "The agent asks",
      h("p", "", sentence(text)),
      form(input("Answer", "Type an answer, or take over and do it yourself"), "Continue", send),
    );
  }
  const { action, element, url, fields } = submission;
  const { type, id: _, ...parameters } = action;
  const what = h(
    "p",
    "",
    h("code", "", type),
    element && ` on “${element}”`,
    ` at ${url}`,
    Object.keys(parameters).length > 0 && [" with ", h("code", "", JSON.stringify(parameters))],
  );
  // Enter in the field refuses: only the button approves.
  const refusal = form(input("What to do instead", "What to do instead (optional)"), "Refuse", ({ answer }) =>
    connection.reply(run, { answer }),
  );
  refusal.querySelector(".primary")?.classList.remove("primary");
  refusal
    .querySelector(".actions")
    ?.append(
      button("Approve", () => connection.reply(run, { answer: "", approve: true }), { look: "primary", icon: "check" }),
    );
  return frame("Approve this action?", what, fields.length > 0 && facts(fields), refusal);
}
