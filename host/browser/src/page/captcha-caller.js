// Runs in the page's own world, for one call, and leaves nothing there.

/**
 * reCAPTCHA keeps the options of a widget that script rendered a few levels down in its own records.
 * @param {any} record
 * @param {string} siteKey
 * @param {number} depth
 * @returns {unknown}
 */
function recordedCallback(record, siteKey, depth) {
  if (!record || typeof record !== "object" || record instanceof Node || depth === 0) return undefined;
  if (record.sitekey === siteKey && record.callback) return record.callback;
  return Object.values(record).reduce(
    (found, inner) => found ?? recordedCallback(inner, siteKey, depth - 1),
    undefined,
  );
}

/** @returns {(name: string | null, siteKey: string, token: string) => boolean} whether it found a function to call */
export function createCaptchaCaller() {
  return (name, siteKey, token) => {
    const named = name ?? recordedCallback(Reflect.get(window, "___grecaptcha_cfg")?.clients, siteKey, 5);
    const callback = typeof named === "string" ? Reflect.get(window, named) : named;
    if (typeof callback === "function") callback(token);
    return typeof callback === "function";
  };
}
