// The form that starts a task, or only a browser.

import { call, listAll, path } from "../api.js";
import { h } from "../dom.js";
import { field, form } from "../forms.js";
import { prose } from "../widgets.js";

/** Someone who watches reads and thinks for longer than a script does. */
const LIMITS = { idle_timeout_minutes: 15, max_duration_minutes: 120 };

/**
 * The vaults, personas and profiles that a session can be given, as far as there are any.
 * @param {Identity} me
 */
export async function belongingFields(me) {
  const fields = ["vault", "persona", "profile"].map(async (kind) => {
    /** @type {Record<string, string>[]} */
    const all = me.scopes.includes(`${kind}s`) ? await listAll(`${kind}s`) : [];
    const options = all.map(
      (one) => /** @type {[string, string]} */ ([one[`${kind}_id`], one.name ?? one[`${kind}_id`]]),
    );
    const label = kind[0].toUpperCase() + kind.slice(1);
    return all.length > 0 ? [field({ name: kind, label, options: [["", "None"], ...options] })] : [];
  });
  return (await Promise.all(fields)).flat();
}

/** @param {Record<string, string>} values */
export const belongings = ({ vault, persona, profile, persist }) => ({
  vault_id: vault || undefined,
  persona_id: persona || undefined,
  profile: profile ? { id: profile, persist: !!persist } : undefined,
});

/** @param {Identity} me */
export async function taskForm(me) {
  const mayRun = me.scopes.includes("agents");
  const extras = await belongingFields(me);
  const more = [
    mayRun && field({ name: "model", label: "Model", placeholder: me.model ?? "provider/model" }),
    mayRun && field({ name: "steps", label: "Most steps", type: "number", placeholder: "20" }),
    extras,
  ];
  const content = [
    mayRun &&
      field({
        name: "task",
        label: "Task",
        type: "lines",
        placeholder: "Find the cheapest kettle and put it in the basket",
        hint: "Leave it empty to open a browser and drive it yourself.",
      }),
    field({ name: "url", label: "Start at", placeholder: "example.com" }),
    mayRun &&
      !me.model &&
      h(
        "p",
        "caution",
        prose("The server has no model. Start it with `--model` and the provider's key, or name one under Options."),
      ),
    h(
      "details",
      "",
      h("summary", "", "Options"),
      h("div", "fields", more),
      mayRun && field({ name: "approve", label: "Ask me before anything is submitted", type: "checkbox" }),
      extras.some((own) => own.querySelector("[name=profile]")) &&
        field({ name: "persist", label: "Keep new logins in the profile", type: "checkbox" }),
    ),
  ];
  return h("section", { class: "card body starter", "aria-label": "New task" }, form(content, "Start", start));
}

/** @param {Record<string, string>} values */
async function start(values) {
  const [task, url] = [values.task?.trim(), values.url.trim() || undefined];
  /** @type {SessionInfo} */
  const { session_id } = await call("POST", "sessions/start", { ...LIMITS, ...belongings(values) });
  try {
    if (task) {
      const options = {
        reasoning_model: values.model.trim() || undefined,
        max_steps: values.steps ? Number(values.steps) : undefined,
      };
      await call("POST", "agents/start", {
        session_id,
        task,
        url,
        interactive: true,
        approve: !!values.approve,
        ...options,
      });
    } else if (url) {
      /** @type {{error?: Fault}} */
      const { error } = await call("POST", path`sessions/${session_id}/page/execute`, { type: "goto", url });
      if (error) throw error;
    }
  } catch (error) {
    await call("DELETE", path`sessions/${session_id}/stop`);
    throw error;
  }
  location.hash = `#/sessions/${session_id}`;
}
