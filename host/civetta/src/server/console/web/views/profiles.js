// Profiles: cookies and storage that sessions start from.

import { call, listAll, path } from "../api.js";
import { h } from "../dom.js";
import { ask, destroyer, field } from "../forms.js";
import { button, empty, page, table, when } from "../widgets.js";

/** @param {Visit} visit */
export async function profilesView({ refresh }) {
  /** @type {{profile_id: string, name: string | null, updated_at: string, persisted_domains: string[]}[]} */
  const profiles = await listAll("profiles");
  /**
   * @param {string} title
   * @param {string} method
   * @param {string} route
   * @param {string} [value]
   */
  const naming = (title, method, route, value) => () =>
    ask(title, field({ name: "name", label: "Name", required: true, value }), "Save", (values) =>
      call(method, route, values).then(refresh),
    );
  const rows = profiles.map(({ profile_id, name: given, updated_at, persisted_domains }) => {
    const [route, name] = [path`profiles/${profile_id}`, given ?? "Unnamed"];
    const buttons = [
      button("Rename", naming("Rename the profile", "PATCH", route, name), { name: `Rename ${name}` }),
      button("Copy", naming("Copy the profile", "POST", `${route}/duplicate`, `${name} copy`), {
        name: `Copy ${name}`,
      }),
      destroyer("Delete", name, "Its cookies and storage are lost, and with them its logins.", () =>
        call("DELETE", route).then(refresh),
      ),
    ];
    return [
      h("div", "titled", h("b", "", name), h("small", "", profile_id)),
      persisted_domains.join(", ") || "None yet",
      when(updated_at),
      buttons,
    ];
  });
  const none = empty(
    "profiles",
    "No profiles",
    "Make one, start a session with it and “Keep new logins”, and log in by hand. Later sessions start logged in.",
  );
  const actions = button("New profile", naming("New profile", "POST", "profiles/create"), {
    look: "primary",
    icon: "plus",
  });
  return page(
    { title: "Profiles", lead: "Cookies and site storage, so that a session starts logged in.", actions },
    h("div", "card", rows.length > 0 ? table(["Profile", "Sites", "Updated", ""], rows) : none),
  );
}
