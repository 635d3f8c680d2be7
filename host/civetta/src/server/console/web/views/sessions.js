// The first page: a form for a new task, over the sessions so far.

import { call } from "../api.js";
import { every, h, reconcile } from "../dom.js";
import { card, empty, page, pager, table, titled, when } from "../widgets.js";
import { ago, place, span } from "../words.js";
import { sessionView, stateOf } from "./session.js";
import { taskForm } from "./task.js";

const PAGE_SIZE = 20;
const REFRESH_MS = 2000;

/**
 * @param {number} number
 * @returns {Promise<Listed<SessionInfo>>}
 */
export const sessionsOnPage = (number) =>
  call("GET", `sessions?only_active=false&page_size=${PAGE_SIZE}&page=${number}`);

/** @param {Visit} visit */
export async function sessionsView(visit) {
  const { me, path, signal } = visit;
  if (path[0] && path[0] !== "page") return sessionView(visit);
  const [number, list] = [Number(path[1]) || 1, h("div")];
  const load = async () => {
    const agents = `agents?only_active=false&page_size=${Math.min(3 * PAGE_SIZE * number, 1000)}`;
    /** @type {[Listed<SessionInfo>, {items: AgentInfo[]}]} */
    const [sessions, runs] = await Promise.all([
      sessionsOnPage(number),
      me.scopes.includes("agents") ? call("GET", agents) : { items: [] },
    ]);
    const rows = sessions.items.map((session) => {
      const own = runs.items.filter(({ session_id }) => session_id === session.session_id);
      return { session, title: own.at(-1)?.task ?? `Session ${session.session_id.slice(0, 8)}`, run: own[0] };
    });
    const draw = () => {
      if (rows.length === 0)
        return empty(
          "sessions",
          "No sessions yet",
          "Start one above. Those that a client starts with this key appear here too.",
        );
      const cells = rows.map(({ session, title, run }) => [
        titled(title, `#/sessions/${session.session_id}`, place(session.url)),
        h("div", "state", stateOf(session, run)),
        when(session.created_at),
        session.status === "active" ? "—" : span(session.duration * 1000),
      ]);
      return h(
        "div",
        "",
        table(["Session", "State", "Started", "Lasted"], cells),
        pager("#/sessions/page", number, sessions.has_next),
      );
    };
    const version = rows.map(({ session, run }) => [
      session.session_id,
      session.status,
      session.url,
      ago(session.created_at),
      run,
    ]);
    reconcile(list, [[JSON.stringify(version), draw]]);
  };
  const [starter] = await Promise.all([taskForm(me), load()]);
  every(REFRESH_MS, signal, load);
  return page(
    { title: "Sessions", lead: "Give an agent a task, watch it work, and step in when it needs you." },
    starter,
    card("Recent", null, list),
  );
}
