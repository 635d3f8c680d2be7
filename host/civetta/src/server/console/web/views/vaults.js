// Vaults. Secrets go in here and never come out: this file calls no route that reveals one.

import { call, listAll, path } from "../api.js";
import { h } from "../dom.js";
import { ask, destroyer, field } from "../forms.js";
import { badge, button, card, empty, nothing, page, table, titled, when } from "../widgets.js";
import { items } from "../words.js";

/**
 * @typedef {{vault_id: string, name: string, created_at: string, for_persona: boolean}} Vault
 * @typedef {object} Contents
 * @property {{url: string, username: string | null, email: string | null, has_totp: boolean}[]} credentials
 * @property {string[] | null} card_sites
 * @property {{name: string, sites: string[], any_field: boolean}[]} secrets
 */

const GONE = "It cannot be brought back.";

/** @param {Visit} visit */
export async function vaultsView(visit) {
  /** @type {Vault[]} */
  const vaults = await listAll("vaults");
  if (visit.path[0])
    return vaultView(visit, vaults.find(({ vault_id }) => vault_id === visit.path[0])?.name ?? "Vault");
  const create = () =>
    ask("New vault", field({ name: "name", label: "Name", required: true }), "Create", async (values) => {
      location.hash = `#/vaults/${/** @type {Vault} */ (await call("POST", "vaults/create", values)).vault_id}`;
    });
  const rows = vaults.map((vault) => [
    titled(vault.name, `#/vaults/${vault.vault_id}`, vault.for_persona && "Belongs to a persona"),
    h("code", "", vault.vault_id),
    when(vault.created_at),
  ]);
  const none = empty(
    "vaults",
    "No vaults",
    "Put a login in a vault, and an agent can use it on its site without ever seeing it.",
  );
  return page(
    {
      title: "Vaults",
      lead: "Logins, cards and secrets. They can be written here, and never read.",
      actions: button("New vault", create, { look: "primary", icon: "plus" }),
    },
    h("div", "card", rows.length > 0 ? table(["Vault", "ID", "Created"], rows) : none),
  );
}

/**
 * @param {Visit} visit
 * @param {string} name
 */
async function vaultView({ path: [id], refresh }, name) {
  const route = path`vaults/${id}`;
  /** @type {Contents} */
  const { credentials, card_sites, secrets } = await call("GET", route);
  const remover = (/** @type {string} */ what, /** @type {string} */ part) =>
    destroyer("Delete", what, GONE, () => call("DELETE", `${route}/${part}`).then(refresh));
  /**
   * @param {string} label
   * @param {FieldSpec[]} fields
   * @param {(values: Record<string, string>) => [part: string, body: object]} request
   */
  const adder = (label, fields, request) => {
    const store = (/** @type {Record<string, string>} */ values) => {
      const [part, body] = request(values);
      return call("POST", `${route}/${part}`, body).then(refresh);
    };
    return button(label, () => ask(label, fields.map(field), "Store", store), { icon: "plus" });
  };
  const secret = (/** @type {string} */ name, /** @type {string} */ label) => ({
    name,
    label,
    type: "password",
    required: true,
  });
  const sites = {
    name: "sites",
    label: "Sites",
    placeholder: "example.com",
    hint: "Where it may be typed, with commas between.",
  };

  const addLogin = adder(
    "Add a login",
    [
      {
        name: "url",
        label: "Site",
        required: true,
        placeholder: "example.com",
        hint: "A domain means HTTPS on it and its subdomains. A URL means that origin.",
      },
      { name: "account", label: "User name or email address", required: true },
      secret("password", "Password"),
      { ...secret("seed", "Seed for one-time codes"), required: false, hint: "Optional." },
    ],
    ({ url, account, password, seed }) => {
      const credentials = {
        [account.includes("@") ? "email" : "username"]: account,
        password,
        mfa_secret: seed || undefined,
      };
      return ["logins", { logins: [{ url: url.trim(), credentials }] }];
    },
  );
  const addSecret = adder(
    "Add a secret",
    [
      { name: "name", label: "Name", required: true },
      secret("value", "Value"),
      sites,
      { name: "anywhere", label: "Allow any text field, not only password fields", type: "checkbox" },
    ],
    ({ name, value, sites, anywhere }) => [
      path`secrets/${name}`,
      { value, sites: items(sites), any_field: !!anywhere },
    ],
  );
  const setCard = adder(
    card_sites ? "Replace the card" : "Add a card",
    [
      { name: "card_holder_name", label: "Name on the card", required: true },
      secret("card_number", "Number"),
      { name: "card_full_expiration", label: "Expiry", placeholder: "MM/YY", required: true },
      secret("card_cvv", "Security code"),
      { ...sites, required: true },
    ],
    ({ sites, ...credit_card }) => ["card", { credit_card, sites: items(sites) }],
  );

  const logins = credentials.map(({ url, username, email, has_totp }) => {
    const account = username ?? email ?? "";
    return [
      h("b", "", url),
      account,
      h("div", "state", "••••••••", has_totp && badge("One-time codes")),
      remover(`the login for ${url}`, path`credentials?url=${url}&account=${account}`),
    ];
  });
  const named = secrets.map(({ name, sites, any_field }) => [
    h("code", "", name),
    sites.join(", ") || "Nowhere",
    any_field ? "Any text field" : "Password fields",
    remover(name, path`secrets/${name}`),
  ]);
  const actions = destroyer("Delete", name, "All that it holds is lost.", () =>
    call("DELETE", route).then(() => (location.hash = "#/vaults")),
  );
  return page(
    { title: name, lead: h("code", "", id), actions, back: ["Vaults", "#/vaults"] },
    card(
      "Logins",
      addLogin,
      logins.length > 0 ? table(["Site", "Account", "Password", ""], logins) : nothing("No logins yet."),
    ),
    card(
      "Secrets",
      addSecret,
      named.length > 0 ? table(["Name", "Typed on", "Into", ""], named) : nothing("No named secrets yet."),
    ),
    card(
      "Card",
      setCard,
      card_sites
        ? table(
            ["Number", "Typed on", ""],
            [["•••• •••• •••• ••••", card_sites.join(", ") || "Nowhere", remover("the card", "card")]],
          )
        : nothing("No card yet."),
    ),
  );
}
