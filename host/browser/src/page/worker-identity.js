// Chromium's override of the user agent does not reach what scripts are told in shared and service workers.

/**
 * Wraps a built-in getter or method, which keeps its name and its native look.
 * @param {object | undefined} prototype
 * @param {string} name
 * @param {(own: any) => unknown} correct
 */
function amend(prototype, name, correct) {
  const descriptor = prototype && Object.getOwnPropertyDescriptor(prototype, name);
  if (!descriptor) return;
  const part = descriptor.get ? "get" : "value";
  const wrapped = new Proxy(descriptor[part], { apply: (own, on, values) => correct(Reflect.apply(own, on, values)) });
  Object.defineProperty(prototype, name, { ...descriptor, [part]: wrapped });
}

/** @returns {(identity: {userAgent: string, platform?: string, userAgentMetadata?: Record<string, any>}) => void} */
export function createWorkerIdentity() {
  return ({ userAgent, platform, userAgentMetadata = { brands: [], mobile: false, platform: "" } }) => {
    const [navigation, hints] = ["WorkerNavigator", "NavigatorUAData"].map(
      (name) => Reflect.get(self, name)?.prototype,
    );
    amend(navigation, "userAgent", () => userAgent);
    amend(navigation, "appVersion", () => userAgent.slice(userAgent.indexOf("/") + 1));
    amend(navigation, "platform", (own) => platform ?? own);
    /** @type {Record<string, unknown>} */
    const told = { ...userAgentMetadata, uaFullVersion: userAgentMetadata.fullVersion };
    /** @param {object} own */
    const retell = (own) => Object.fromEntries(Object.entries(own).map(([name, value]) => [name, told[name] ?? value]));
    for (const name of ["brands", "mobile", "platform"]) amend(hints, name, () => told[name]);
    amend(hints, "toJSON", retell);
    amend(hints, "getHighEntropyValues", (own) => own.then(retell));
  };
}
