// The page that a call is lent. A `Locator` looks again at each use; an `Element` is what one found at one moment.

import rawPage, { type ElementFacts, type Target } from "civetta:plugin/page@0.1.0";
import { checked } from "./host.ts";

const host = checked(rawPage);

/** Text as a quoted string for a selector, whatever characters it holds. */
export function quoted(text: string): string {
  return `"${text.replace(/[\\"]/g, "\\$&").replace(/[\r\n]/g, " ")}"`;
}

function actions(target: Target) {
  return {
    click: (): void => host.click(target),
    hover: (): void => host.hover(target),
    fill: (value: string): void => host.fill(target, value),
    check: (on = true): void => host.check(target, on),
    /** Chooses an option by its value or label. */
    select: (choice: string): void => host.select(target, choice),
    upload: (file: string): void => host.upload(target, file),
    download: (): void => host.download(target),
  };
}

export interface Element extends Omit<ElementFacts, "attributes">, ReturnType<typeof actions> {
  attributes: Record<string, string>;
  /** The matches inside this element. */
  query(selector: string): Element[];
}

function query(selector: string, within: string | null): Element[] {
  return host.query(selector, within).map((facts) => ({
    ...facts,
    ...actions({ tag: "id", val: facts.id }),
    attributes: Object.fromEntries(facts.attributes),
    query: (inner) => query(inner, facts.id),
  }));
}

/** By a Playwright selector: CSS, `text=`, `label=`, `role=` or XPath. An action waits for exactly one match. */
function locate(selector: string) {
  const visible = (): Element[] => query(selector, null).filter((element) => element.visible);
  return {
    ...actions({ tag: "selector", val: selector }),
    /** What matches now, hidden elements too. */
    all: (): Element[] => query(selector, null),
    visible,
    texts: (): string[] => visible().map((element) => element.text),
    wait: (timeoutMs = 15_000): void => host.waitFor(selector, false, timeoutMs),
    waitUntilGone: (timeoutMs = 15_000): void => host.waitFor(selector, true, timeoutMs),
  };
}

export type Locator = ReturnType<typeof locate>;

const { url, html, observe, pressKey, scroll, evaluate, cookies } = host;
const { goto, openTab, switchTab, closeTab, goBack, goForward, reload } = host;

export const page = {
  ...{ url, html, observe, pressKey, scroll, evaluate, cookies },
  ...{ goto, openTab, switchTab, closeTab, goBack, goForward, reload },
  locate,
  field: (label: string): Locator => locate(`label=${quoted(label)}`),
  button: (name: string): Locator => locate(`role=button[name=${quoted(name)}]`),
  link: (name: string): Locator => locate(`role=link[name=${quoted(name)}]`),
  /** What the built-in scraper makes of the page, or of the part that `selector` matches. */
  markdown: (selector?: string, { links = true, images = true } = {}): string =>
    host.markdown(selector ?? null, links, images),
};

export type Page = typeof page;
