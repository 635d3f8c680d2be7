// Personas, and the messages that they were sent.

import { call, listAll, path } from "../api.js";
import { h } from "../dom.js";
import { ask, destroyer, field } from "../forms.js";
import { block, button, empty, facts, page, table, tabs, titled, when } from "../widgets.js";

/**
 * @typedef {object} Persona
 * @property {string} persona_id
 * @property {string} name
 * @property {string} first_name
 * @property {string} last_name
 * @property {string} email
 * @property {string | null} provider
 * @property {string | null} vault_id
 * @property {string | null} phone_number
 * @property {string} created_at
 */

/** @param {Visit} visit */
export async function personasView(visit) {
  if (visit.path[0]) return personaView(visit);
  /** @type {Persona[]} */
  const personas = await listAll("personas");
  const fields = () => [
    field({ name: "name", label: "Label", required: true }),
    h(
      "div",
      "fields",
      field({ name: "first", label: "First name", placeholder: "Made up" }),
      field({ name: "last", label: "Last name", placeholder: "Made up" }),
    ),
    field({ name: "vault", label: "Give it a vault for its logins", type: "checkbox", value: "on" }),
    field({ name: "phone", label: "Give it a phone number, from a provider plugin", type: "checkbox" }),
  ];
  const create = () =>
    ask("New persona", fields(), "Create", async ({ name, first, last, vault, phone }) => {
      const request = {
        name,
        first_name: first || undefined,
        last_name: last || undefined,
        create_vault: !!vault,
        create_phone_number: !!phone,
      };
      location.hash = `#/personas/${/** @type {Persona} */ (await call("POST", "personas/create", request)).persona_id}`;
    });
  const rows = personas.map((persona) => [
    titled(persona.name, `#/personas/${persona.persona_id}`, `${persona.first_name} ${persona.last_name}`),
    persona.email,
    persona.phone_number ?? "—",
    when(persona.created_at),
  ]);
  const none = empty(
    "personas",
    "No personas",
    "A persona lets an agent sign up for a site and read the confirmation. Its inbox comes from a provider plugin.",
  );
  return page(
    {
      title: "Personas",
      lead: "Identities with an inbox, a phone number and a vault of their own.",
      actions: button("New persona", create, { look: "primary", icon: "plus" }),
    },
    h("div", "card", rows.length > 0 ? table(["Persona", "Email", "Phone", "Created"], rows) : none),
  );
}

/** @param {Visit} visit */
async function personaView({ path: [id, first], signal }) {
  const route = path`personas/${id}`;
  /** @type {Persona} */
  const persona = await call("GET", route);
  const about = facts([
    ["Name", `${persona.first_name} ${persona.last_name}`],
    ["Email", persona.email],
    [
      "Inbox",
      persona.provider
        ? `From the plugin ${persona.provider}`
        : "None: no provider plugin was installed when it was made",
    ],
    ["Phone", persona.phone_number ?? "None"],
    ["Vault", persona.vault_id ? h("a", { href: `#/vaults/${persona.vault_id}` }, "Open its vault") : "None"],
    ["ID", h("code", "", id)],
  ]);
  const inbox = async (/** @type {string} */ kind) => {
    if (kind === "sms" && !persona.phone_number)
      return h("div", "card", empty("question", "No phone number", "A persona can be given one when it is made."));
    /** @type {Record<string, string>[]} */
    const messages = await call("GET", `${route}/${kind}?limit=50`);
    const rows = messages.map(({ subject, text_content, body, sender_email, sender, created_at }) => [
      body ?? h("details", "message", h("summary", "", subject || "No subject"), block(text_content)),
      sender_email ?? sender,
      when(created_at),
    ]);
    return h(
      "div",
      "card",
      rows.length > 0
        ? table(["Message", "From", "Received"], rows)
        : empty("question", "No messages", "Nothing has come yet."),
    );
  };
  const panels = { About: () => h("div", "card body", about), Mail: () => inbox("emails"), Texts: () => inbox("sms") };
  const actions = destroyer("Delete", persona.name, "Its vault and its phone number go with it.", () =>
    call("DELETE", route).then(() => (location.hash = "#/personas")),
  );
  return page(
    { title: persona.name, lead: persona.email, actions, back: ["Personas", "#/personas"] },
    tabs(panels, { first, address: `#/personas/${id}`, signal }).element,
  );
}
