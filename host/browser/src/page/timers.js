// The one script that runs among the page's own. It watches timers, which no other world can see, so that the host
// can wait for the ones that an action started. It defines no global, and answers only to a privately named event.

/**
 * @typedef {object} TimerReport
 * @property {number} awaited How many short timers and frame callbacks the action has started that are still to run.
 * @property {boolean} animating Whether script may be moving things about.
 * @property {boolean} expecting Whether any one-off timer is still to run.
 */

/** @param {string} channel */
export function watchTimers(channel) {
  const LONGEST_AWAITED_MS = 750;
  const MOST_REMEMBERED = 500;
  // The page may replace any of these later.
  const { apply } = Reflect;
  const { stringify } = JSON;
  const { CustomEvent, dispatchEvent } = window;
  const sourceOf = Function.prototype.toString;
  const currentEvent = Object.getOwnPropertyDescriptor(window, "event")?.get;

  /** @typedef {{kind: string, delay: number, repeats: boolean, own: boolean}} Timer */
  /** @type {Map<number, Timer>} Frame callbacks are numbered apart, so they go under negative keys. */
  const pending = new Map();
  /** @type {Set<string>} The kinds of timer that run whether or not anyone acts. */
  const background = new Set();
  /** @type {Set<string>} The kinds started since the host last asked. */
  const unclaimed = new Set();
  /** @type {Map<string, number>} */
  const rounds = new Map();
  let loading = true;

  /**
   * @param {Function} callback
   * @param {number} delay
   * @param {boolean} repeats
   * @returns {Timer}
   */
  function classify(callback, delay, repeats) {
    const kind = `${delay} ${apply(sourceOf, callback, []).slice(0, 120)}`;
    /** @type {Event | undefined} */
    const event = currentEvent && apply(currentEvent, window, []);
    const byInput =
      event?.isTrusted === true &&
      /^(key|mouse|pointer|focus|before|click|dblclick|input|change|submit|blur)/.test(event.type);
    if (rounds.size > MOST_REMEMBERED) for (const record of [rounds, unclaimed, background]) record.clear();
    const round = (rounds.get(kind) ?? 0) + 1;
    rounds.set(kind, round);
    if (!byInput) unclaimed.add(kind);
    const loops = loading && (repeats || round > 2);
    return { kind, delay, repeats, own: delay <= LONGEST_AWAITED_MS && (byInput || !(loops || background.has(kind))) };
  }

  /**
   * @param {"setTimeout" | "setInterval" | "requestAnimationFrame"} start
   * @param {"clearTimeout" | "clearInterval" | "cancelAnimationFrame"} stop
   * @param {1 | -1} sign
   */
  function watch(start, stop, sign) {
    const repeats = start === "setInterval";
    /** @type {ProxyHandler<Function>} */
    const starting = {
      apply(native, self, parameters) {
        const callback = parameters[0];
        if (typeof callback !== "function") return apply(native, self, parameters);
        /** @this {unknown} @param {unknown[]} values */
        parameters[0] = function (...values) {
          if (!repeats) pending.delete(sign * id);
          return apply(callback, this, values);
        };
        /** @type {number} */
        const id = apply(native, self, parameters);
        pending.set(sign * id, classify(callback, +parameters[1] || 0, repeats));
        return id;
      },
    };
    /** @type {ProxyHandler<Function>} */
    const stopping = {
      apply(native, self, parameters) {
        pending.delete(sign * parameters[0]);
        return apply(native, self, parameters);
      },
    };
    Object.assign(window, { [start]: new Proxy(window[start], starting), [stop]: new Proxy(window[stop], stopping) });
  }

  function beginAction() {
    loading = false;
    rounds.clear();
    for (const kind of unclaimed) background.add(kind);
    for (const timer of pending.values()) {
      if (timer.own) background.add(timer.kind);
      timer.own = false;
    }
  }

  watch("setTimeout", "clearTimeout", 1);
  watch("setInterval", "clearInterval", 1);
  watch("requestAnimationFrame", "cancelAnimationFrame", -1);
  addEventListener(`${channel}-begin`, beginAction);
  addEventListener(`${channel}-ask`, () => {
    unclaimed.clear();
    const report = { __proto__: null, awaited: 0, animating: false, expecting: false };
    for (const { own, delay, repeats } of pending.values()) {
      if (own) report.awaited++;
      report.animating ||= delay < 35;
      report.expecting ||= !repeats && delay > 0 && delay < 15_000;
    }
    apply(dispatchEvent, window, [new CustomEvent(`${channel}-tell`, { detail: stringify(report) })]);
  });
}
