// Write Civetta plugins in TypeScript or JavaScript. Each `tool` or `scraper` that src/index exports is named after
// its export, in snake case.

import type * as z from "zod";
import type { Page } from "./page.ts";

export type { ErrorKind, HttpResponse, RequestOptions } from "./host.ts";
export { config, decode, encode, files, http, log, model, PluginError, secrets, state, system, tls } from "./host.ts";
export { type Element, type Locator, type Page, quoted } from "./page.ts";

export interface Tool<Parameters extends z.ZodObject = z.ZodObject> {
  /** What a model reads to choose it. */
  description: string;
  parameters?: Parameters;
  /** What calling it twice would do. By default, it may submit something. */
  effect?: "read-only" | "repeatable" | "may-submit";
  /** Returns anything that JSON can hold. It cannot be `async`. */
  run(parameters: z.output<Parameters>, page: Page): unknown;
}

export interface ScrapeOptions {
  onlyMainContent: boolean;
  links: boolean;
  images: boolean;
}

export interface Scraper {
  description: string;
  /** The pages that it takes without being named, such as `*.example.com/articles/*`. */
  urls?: string[];
  /** Markdown, or null to leave the page to the built-in scraper. */
  run(page: Page, options: ScrapeOptions): string | null;
}

export function tool<Parameters extends z.ZodObject>(definition: Tool<Parameters>): { tool: Tool<Parameters> } {
  return { tool: definition };
}

export function scraper(definition: Scraper): { scraper: Scraper } {
  return { scraper: definition };
}
