// One session: its heading, and the tabs that look at it.

import { call, linkedSession, linksTo, path } from "../api.js";
import { Connection } from "../connection.js";
import { fill, h, reconcile } from "../dom.js";
import { dialog, field } from "../forms.js";
import { badge, button, page, tabs, toast, when } from "../widgets.js";
import { sessionFiles } from "./files.js";
import { inspector } from "./inspector.js";
import { live } from "./live.js";
import { replay } from "./replay.js";

/**
 * @param {SessionInfo} session
 * @param {AgentInfo | undefined} run its latest
 */
export function stateOf(session, run) {
  if (run?.question) return badge("Needs an answer", "warn");
  if (run?.status === "active") return badge("Running", "live");
  if (session.status === "error") return badge("Crashed", "bad");
  const isOpen = session.status === "active";
  if (run) return [badge(run.success ? "Done" : "Not done", run.success ? "good" : "bad"), isOpen && badge("Open")];
  return isOpen ? badge("Open", "live") : badge(session.status === "timed_out" ? "Timed out" : "Ended");
}

/** @param {Visit} visit */
export async function sessionView({ me, path: [id, first], signal }) {
  const connection = await Connection.open(id, signal);
  /** @type {Parameters<typeof tabs>[0]} */
  const panels = {};
  if (connection.isOpen) panels.Live = (shown) => live(connection, me, shown, showStep);
  /** @type {string | undefined} */
  let wantedStep;
  panels.Replay = (shown) => replay(connection, me, shown, wantedStep);
  if (!linkedSession && connection.isOpen) panels.Inspector = (shown) => inspector(connection, shown);
  if (!linkedSession) panels.Files = (shown) => sessionFiles(id, connection.isOpen, shown);
  const { element, choose } = tabs(panels, { first, address: linkedSession ? "#" : `#/sessions/${id}`, signal });
  /** @param {string} [key] */
  function showStep(key) {
    wantedStep = key;
    choose("Replay");
  }

  const [lead, actions] = [h("div", "state"), h("div", "actions")];
  const view = page(
    { title: "", lead, actions, back: linkedSession ? undefined : ["Sessions", "#/sessions"] },
    element,
  );
  const share = () => button("Share", () => shareLink(id), { icon: "link" });
  const end = () => button("End session", () => call("DELETE", path`sessions/${id}/stop`), { look: "danger" });
  connection.follow(() => {
    const { session, agents } = connection.story;
    const [title, words] = [view.querySelector("h1"), agents[0]?.task ?? `Session ${id.slice(0, 8)}`];
    if (title && title.textContent !== words) fill(title, words).title = words;
    fill(
      lead,
      stateOf(session, agents.at(-1)),
      h("span", "", "Started ", when(session.created_at)),
      connection.story.only_watches && badge("Watching only"),
      session.error && h("span", "", session.error),
    );
    reconcile(
      actions,
      connection.isOpen && !linkedSession
        ? [
            ["share", share],
            ["end", end],
          ]
        : [],
    );
  }, signal);
  view.classList.add("wide");
  return view;
}

/** @param {string} id */
async function shareLink(id) {
  const links = await linksTo(id);
  const hint = "It must be opened within 15 minutes. It shows this session, and nothing else.";
  const link = field({ name: "link", label: "Viewer link", value: links.watch_url, hint });
  const control = field({ name: "control", label: "Let its holder take over and answer the agent", type: "checkbox" });
  const [address, box] = [link, control].map((own) => /** @type {HTMLInputElement} */ (own.querySelector("input")));
  address.readOnly = true;
  address.addEventListener("focus", () => address.select());
  box.addEventListener("change", () => (address.value = box.checked ? links.debug_url : links.watch_url));
  dialog("Share this session", (close) => {
    const copy = async () => {
      await navigator.clipboard.writeText(address.value);
      close();
      toast("the link is copied");
    };
    const buttons = [button("Close", close), isSecureContext && button("Copy", copy, { look: "primary" })];
    return [link, control, h("div", "actions", buttons)];
  });
}
