// Plugins: what each asks for and has, and what it did.

import { call, path } from "../api.js";
import { h } from "../dom.js";
import { ask, destroyer, field } from "../forms.js";
import { badge, button, card, clock, empty, facts, nothing, page, prose, table, tabs, titled } from "../widgets.js";
import { count, items, sentence } from "../words.js";

/**
 * @typedef {{name: string, description: string}} Provided
 * @typedef {object} Release
 * @property {{name: string, version: string, description: string, config: Record<string, {description: string, default: string | null}>}} manifest
 * @property {string} digest
 * @property {string | null} signer
 * @property {string} source
 * @property {{tools: Provided[], scrapers: Provided[], personas: boolean, captchas: boolean}} offer
 * @typedef {object} Standing
 * @property {string} name
 * @property {boolean} enabled
 * @property {string | null} refusal
 * @property {boolean} signer_is_trusted
 * @property {Release | null} pending
 * @property {{secrets?: string[]}} rights
 * @property {{config: Record<string, string>, secrets: Record<string, string>}} settings
 * @typedef {Release & Standing} Plugin
 * @typedef {{release: Release, signer_is_trusted: boolean, signer_changed: boolean, source_was: string | null, ways_out: string[]}} Proposal
 */

/** @param {Plugin} plugin */
const stateOf = ({ enabled, refusal, pending }) => [
  refusal ? badge("Refused by policy", "bad") : enabled ? badge("Enabled", "good") : badge("Disabled"),
  pending && badge(`${pending.manifest.version} waits for a grant`, "warn"),
];

/** @param {string[]} lines */
const bullets = (lines) =>
  h(
    "ul",
    "",
    lines.map((line) => h("li", "", prose(sentence(line)))),
  );

/** @param {string[]} ways */
const waysOut = (ways) =>
  ways.length > 0 && h("div", "caution", h("b", "", "Together, its rights let data out"), bullets(ways));

/**
 * @param {Release} release
 * @param {boolean} isTrusted
 */
const origin = ({ source, digest, signer }, isTrusted) =>
  facts([
    ["Source", source],
    ["Digest", h("code", "", digest)],
    ["Signed", signer ? `By ${signer}, ${isTrusted ? "a trusted key" : "which is not a trusted key"}` : "By nobody"],
  ]);

/** @param {Visit} visit */
export async function pluginsView(visit) {
  if (visit.path[0]) return pluginView(visit);
  /** @type {{items: Plugin[]}} */
  const plugins = await call("GET", "plugins");
  const rows = plugins.items.map((plugin) => {
    const { tools, scrapers, personas, captchas } = plugin.offer;
    const provided = [
      tools.length && count(tools.length, "tool"),
      scrapers.length && count(scrapers.length, "scraper"),
      personas && "personas",
      captchas && "captchas",
    ];
    return [
      titled(plugin.name, `#/plugins/${plugin.name}`, plugin.manifest.description),
      plugin.manifest.version,
      provided.filter(Boolean).join(", "),
      h("div", "state", stateOf(plugin)),
    ];
  });
  const none = empty(
    "plugins",
    "No plugins",
    "A plugin adds tools, scrapers or providers, in a sandbox. `civetta plugin new DIR` starts one of your own.",
  );
  return page(
    {
      title: "Plugins",
      lead: "A plugin starts with no rights, and has only those that you grant.",
      actions: button("Install", install, { look: "primary", icon: "plus" }),
    },
    h("div", "card", rows.length > 0 ? table(["Plugin", "Version", "Provides", "State"], rows) : none),
  );
}

function install() {
  const fields = [
    field({
      name: "source",
      label: "Source",
      required: true,
      hint: "A folder or file on the server's machine, a URL, or `oci://REGISTRY/NAME:TAG`.",
    }),
    field({ name: "digest", label: "Digest", placeholder: "sha256:…", hint: "A URL needs one." }),
    field({ name: "sites", label: "Only on these sites", hint: "Cuts down what it may do with pages. Optional." }),
  ];
  ask("Install a plugin", fields, "Continue", async ({ source, digest, sites }) => {
    const request = { source: source.trim(), digest: digest.trim() || undefined, sites: items(sites) };
    /** @type {{installed: boolean, proposal: Proposal, asks: string[]}} */
    const { installed, proposal, asks } = await call("POST", "plugins", request);
    const { manifest, digest: reviewed } = proposal.release;
    const open = () => (location.hash = `#/plugins/${manifest.name}`);
    if (installed) return open();
    const review = [
      h("p", "", manifest.description),
      origin(proposal.release, proposal.signer_is_trusted),
      proposal.signer_changed &&
        h("p", "caution", "The installed version was signed, and this one is not signed by the same key."),
      proposal.source_was && h("p", "caution", `It would replace the plugin of that name from ${proposal.source_was}.`),
      asks.length > 0 && h("div", "", h("b", "", "It asks to"), bullets(asks)),
      waysOut(proposal.ways_out),
    ];
    // With the digest, what is installed is what was reviewed.
    const accept = () => call("POST", "plugins", { ...request, digest: reviewed, accept: true }).then(open);
    ask(`Install ${manifest.name} ${manifest.version}?`, review, "Grant and install", accept);
  });
}

/** @param {Visit} visit */
async function pluginView({ path: [name, first], signal, refresh }) {
  const route = path`plugins/${name}`;
  /** @type {Plugin} */
  const plugin = await call("GET", route);
  const actions = [
    button(plugin.enabled ? "Disable" : "Enable", () =>
      call("PATCH", route, { enabled: !plugin.enabled }).then(refresh),
    ),
    destroyer("Remove", name, "Its grants, settings and stored data go with it. Its audit trail stays.", () =>
      call("DELETE", route).then(() => (location.hash = "#/plugins")),
    ),
  ];
  const panels = {
    Rights: () => rights(route, plugin, refresh),
    About: () => about(route, plugin, refresh),
    Logs: () => logs(route),
    Audit: () => audit(route),
  };
  const lead = h(
    "div",
    "state",
    stateOf(plugin),
    h("span", "", `${plugin.manifest.version} · ${plugin.refusal ?? plugin.manifest.description}`),
  );
  return page(
    { title: name, lead, actions, back: ["Plugins", "#/plugins"] },
    tabs(panels, { first, address: `#/plugins/${name}`, signal }).element,
  );
}

/**
 * @param {string} route
 * @param {Plugin} plugin
 * @param {() => unknown} refresh
 */
async function rights(route, { pending, name }, refresh) {
  /** @type {{items: {words: string, asked: boolean, granted: boolean, rights: Json}[], exceptions: string[], ways_out: string[]}} */
  const all = await call("GET", `${route}/rights`);
  const rows = all.items.map(({ words, asked, granted, rights }) => {
    const verb = granted ? "Revoke" : "Grant";
    const change = () => call("POST", `${route}/${verb.toLowerCase()}`, { rights }).then(refresh);
    return [
      h("span", "", prose(sentence(words))),
      asked ? "Yes" : "No",
      granted ? badge("Granted", "good") : badge("Not granted"),
      button(verb, change, { name: `${verb}: ${words}` }),
    ];
  });
  const kinds = [
    "read",
    "interact",
    "navigate",
    "carry",
    "script",
    "cookies",
    "upload",
    "download",
    "http",
    "tls",
    "secrets",
  ];
  const fields = () => [
    field({ name: "kind", label: "Right", options: kinds.map((kind) => [kind, kind]) }),
    field({
      name: "scopes",
      label: "For",
      required: true,
      placeholder: "https://example.com",
      hint: "Sites, hosts or names, with commas between.",
    }),
  ];
  const grantMore = () =>
    ask("Grant a right", fields(), "Grant", ({ kind, scopes }) =>
      call("POST", `${route}/grant`, { rights: { [kind]: items(scopes) } }).then(refresh),
    );
  return [
    pending &&
      h(
        "p",
        "caution",
        prose(
          `Version ${pending.manifest.version} asks for more. Install it again from \`${pending.source}\` to review that, or run \`civetta plugin grant ${name}\`.`,
        ),
      ),
    card(
      "What it may do",
      button("Grant another", grantMore, { icon: "plus" }),
      rows.length > 0
        ? table(["Right", "Asked for", "State", ""], rows)
        : nothing("It asks for nothing, and has nothing."),
    ),
    all.exceptions.length > 0 && card("But it may not", null, h("div", "body", bullets(all.exceptions))),
    waysOut(all.ways_out),
  ];
}

/**
 * @param {string} route
 * @param {Plugin} plugin
 * @param {() => unknown} refresh
 */
function about(route, plugin, refresh) {
  const { name, offer, manifest, settings } = plugin;
  const rowsOf = (/** @type {Provided[]} */ list, /** @type {string} */ kind) =>
    list.map((one) => [h("code", "", `${name}__${one.name}`), kind, h("span", "", prose(one.description))]);
  const provided = [...rowsOf(offer.tools, "Tool"), ...rowsOf(offer.scrapers, "Scraper")];
  const setting = (
    /** @type {"config" | "secrets"} */ group,
    /** @type {string} */ key,
    /** @type {string} */ hint,
    /** @type {string | null} */ usual,
  ) => {
    const value = settings[group][key] ?? usual ?? "";
    const save = (/** @type {Record<string, string>} */ values) =>
      call("PATCH", route, { settings: { [group]: { [key]: values.value } } }).then(refresh);
    const change = () => ask(`Set ${key}`, field({ name: "value", label: key, value, hint }), "Save", save);
    return [h("code", "", key), value || badge("Not set", "warn"), button("Change", change, { name: `Change ${key}` })];
  };
  const rows = [
    ...Object.entries(manifest.config).map(([key, own]) => setting("config", key, own.description, own.default)),
    ...(plugin.rights.secrets ?? []).map((key) =>
      setting(
        "secrets",
        key,
        "Where the secret is kept, such as `vault:NAME` or `env:VARIABLE`. Not the secret itself.",
        null,
      ),
    ),
  ];
  return [
    provided.length > 0 && card("What it provides", null, table(["Name", "Kind", "Description"], provided)),
    rows.length > 0 && card("Settings", null, table(["Name", "Value", ""], rows)),
    card("Where it came from", null, h("div", "body", origin(plugin, plugin.signer_is_trusted))),
  ];
}

/** @param {string} route */
async function logs(route) {
  /** @type {{items: {at: string, level: string, message: string}[]}} */
  const lines = await call("GET", `${route}/logs`);
  const rows = lines.items.map(({ at, level, message }) => [
    h("code", "", message),
    badge(level.toLowerCase(), level === "ERROR" ? "bad" : level === "WARN" ? "warn" : ""),
    clock(at),
  ]);
  return h(
    "div",
    "card",
    rows.length > 0
      ? table(["Message", "Level", "When"], rows)
      : empty("plugins", "No log lines", "It has logged nothing since the server started."),
  );
}

/** @param {string} route */
async function audit(route) {
  /** @type {{items: {at: string, entry_point: string, operation: string, target: string, refusal: string | null, times: number}[]}} */
  const entries = await call("GET", `${route}/audit?limit=500`);
  const rows = entries.items.map(({ at, entry_point, operation, target, refusal, times }) => [
    h(
      "div",
      "titled",
      h("span", "", h("code", "", operation), ` ${target}`, times > 1 && ` × ${times}`),
      refusal && h("small", "", prose(sentence(refusal))),
    ),
    entry_point,
    refusal ? badge("Refused", "bad") : badge("Allowed", "good"),
    clock(at),
  ]);
  const none = empty(
    "plugins",
    "Nothing in the audit trail",
    "Each use of a page, the network, the model or a secret is listed here, and each refusal.",
  );
  return h("div", "card", rows.length > 0 ? table(["Use", "By", "Verdict", "When"], rows) : none);
}
