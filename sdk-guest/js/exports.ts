// Turns what a plugin's module exports into the component's exports. Only build.mjs uses this.

import { log, PluginError, system } from "./host.ts";
import type { ScrapeOptions, Scraper, Tool } from "./index.ts";
import { page } from "./page.ts";

type Definitions = { tool?: Tool; scraper?: Scraper };

function defined<Kind extends keyof Definitions>(plugin: Record<string, Definitions | undefined>, kind: Kind) {
  const found = new Map<string, NonNullable<Definitions[Kind]>>();
  for (const [name, exported] of Object.entries(plugin)) {
    const definition = exported?.[kind];
    if (definition) found.set(name.replace(/(?<=[a-z\d])[A-Z]/g, "_$&").toLowerCase(), definition);
  }
  return found;
}

/** Runs an author's code, and reports whatever it throws. */
function enter<T>(run: () => T): T {
  // The engine's own generator was seeded when the plugin was built, so each call would get the same numbers.
  Math.random = () => Number(system.random() >> 11n) / 2 ** 53;
  const writer = (level: Parameters<typeof log.write>[0]) => {
    return (...parts: unknown[]): void =>
      log.write(level, parts.map((part) => (typeof part === "string" ? part : JSON.stringify(part))).join(" "));
  };
  const levels = { debug: writer("debug"), info: writer("info"), warn: writer("warn"), error: writer("error") };
  Object.assign(globalThis, { console: { ...levels, log: levels.info } });
  try {
    const result = run();
    if (result instanceof Promise) throw new Error("`run` cannot be async: the host's functions return when done");
    return result;
  } catch (thrown) {
    const isOwn = thrown instanceof PluginError;
    throw { kind: isOwn ? thrown.kind : "other", message: isOwn ? thrown.message : String(thrown) };
  }
}

export function serve(plugin: Record<string, Definitions | undefined>) {
  const [tools, scrapers] = [defined(plugin, "tool"), defined(plugin, "scraper")];
  // Worked out now, while the plugin is built, so that a type with no JSON Schema fails the build.
  const described = [...tools].map(([name, { description, parameters, effect = "may-submit" }]) => {
    const schema = parameters?.toJSONSchema({ io: "input" }) ?? { type: "object" };
    return { name, description, effect, parameters: JSON.stringify(schema) };
  });
  const run = (tool: Tool | undefined, json: string): unknown => {
    const parsed = tool?.parameters?.safeParse(JSON.parse(json));
    const faults = parsed?.error?.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`);
    if (faults) throw new PluginError(faults.join("; "), "invalid-input");
    return tool?.run(parsed?.data ?? {}, page);
  };
  return {
    tools: {
      describe: () => described,
      call(name: string, json: string): string {
        const result = enter(() => run(tools.get(name), json));
        return enter(() => JSON.stringify(result) ?? "null");
      },
    },
    scrapers: {
      describe: () => [...scrapers].map(([name, { description, urls = [] }]) => ({ name, description, urls })),
      scrape: (name: string, options: ScrapeOptions): string | null =>
        enter(() => scrapers.get(name)?.run(page, options) ?? null),
    },
  };
}
