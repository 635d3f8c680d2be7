// Requests to the server, with the key that was typed or the token of a viewer link.

const KEY = "civetta-key";
const PAGE_SIZE = 1000;

export const root = new URL("../", import.meta.url);
/** The one session that this page shows, if it was opened by a viewer link. */
export const linkedSession = location.pathname.match(/\/sessions\/([^/]+)\/viewer\/?$/)?.[1];
let linkToken = new URLSearchParams(location.search).get("token") ?? "";

export class Refusal extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {Fault} fault
   */
  constructor(status, { message, hint }) {
    super(message);
    this.status = status;
    this.hint = hint;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

/** @param {string | null} key is kept until the tab is closed */
export function keepKey(key) {
  if (key === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, key);
}

/** @param {string} token */
export function renewLink(token) {
  if (!linkedSession) return;
  linkToken = token;
  history.replaceState(null, "", `?token=${token}${location.hash}`);
}

/**
 * A link to an open session, and to nothing else.
 * @param {string} session
 */
export const viewerLink = async (session) =>
  new URL(linkedSession ? location.href : (await linksTo(session)).debug_url);

/**
 * @param {string} session
 * @returns {Promise<{debug_url: string, watch_url: string}>} the first gives control
 */
export const linksTo = (session) => call("GET", path`sessions/${session}/debug`);

/**
 * A template for paths, which escapes what is put in.
 * @param {TemplateStringsArray} raw
 * @param {(string | number)[]} parts
 */
export const path = (raw, ...parts) => String.raw(raw, ...parts.map(encodeURIComponent));

/**
 * @param {string} method
 * @param {string} route
 * @param {object} [body]
 */
export async function send(method, route, body) {
  const url = new URL(route, root);
  const headers = new Headers();
  if (linkedSession) url.searchParams.set("token", linkToken);
  else headers.set("authorization", `Bearer ${sessionStorage.getItem(KEY)}`);
  // Under the server's referrer policy, a browser would otherwise give `null` as the origin.
  const options = { method, headers, referrerPolicy: /** @type {const} */ ("strict-origin") };
  const response = await fetch(url, { ...options, body: body instanceof FormData ? body : JSON.stringify(body) }).catch(
    () => {
      throw new Refusal(0, { message: "the server cannot be reached", hint: "check that it is still running" });
    },
  );
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  throw new Refusal(
    response.status,
    await response.json().catch(() => ({ message: `the server answered ${response.status}` })),
  );
}

/**
 * @template Answer
 * @param {string} method
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<Answer>}
 */
export const call = async (method, route, body) => (await send(method, route, body)).json();

/**
 * Every page of a list.
 * @template Item
 * @param {string} route
 * @returns {Promise<Item[]>}
 */
export async function listAll(route) {
  const items = [];
  for (let page = 1; ; page++) {
    /** @type {Listed<Item>} */
    const listed = await call("GET", `${route}?page_size=${PAGE_SIZE}&page=${page}`);
    items.push(...listed.items);
    if (!listed.has_next) return items;
  }
}

/** @param {Record<string, string | Blob>} fields */
export function multipart(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}
