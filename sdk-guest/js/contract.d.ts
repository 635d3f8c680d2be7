// The interfaces of wit/ as componentize-qjs presents them. A function whose WIT result is an error throws.

declare module "civetta:plugin/page@0.1.0" {
  export interface ElementFacts {
    id: string;
    tag: string;
    role: string;
    name: string;
    text: string;
    value: string | null;
    attributes: [string, string][];
    visible: boolean;
    disabled: boolean;
    checked: boolean | null;
    origin: string;
  }
  export type Target = { tag: "selector" | "id"; val: string };
  const page: {
    url(): string;
    html(): string;
    observe(): string;
    markdown(selector: string | null, links: boolean, images: boolean): string;
    query(selector: string, within: string | null): ElementFacts[];
    waitFor(selector: string, gone: boolean, timeoutMs: number): void;
    click(target: Target): void;
    hover(target: Target): void;
    fill(target: Target, value: string): void;
    check(target: Target, checked: boolean): void;
    select(target: Target, choice: string): void;
    pressKey(key: string): void;
    scroll(pixels: number): void;
    goto(url: string): void;
    openTab(url: string): void;
    switchTab(index: number): void;
    goBack(): void;
    goForward(): void;
    reload(): void;
    closeTab(): void;
    evaluate(code: string): string;
    cookies(): { name: string; value: string }[];
    upload(target: Target, file: string): void;
    download(target: Target): void;
  };
  export default page;
}

declare module "civetta:plugin/http@0.1.0" {
  type Message = { url: string; headers: [string, string][]; body: Uint8Array };
  const http: { send(request: Message & { method: string }): Message & { status: number } };
  export default http;
}

declare module "civetta:plugin/tls@0.1.0" {
  const tls: {
    connect(host: string, port: number): { read(limit: number): Uint8Array; write(bytes: Uint8Array): void };
  };
  export default tls;
}

declare module "civetta:plugin/files@0.1.0" {
  const files: {
    read(folder: string, path: string): Uint8Array;
    entries(folder: string, path: string): { name: string; isFolder: boolean; size: bigint }[];
    write(folder: string, path: string, content: Uint8Array): string;
    remove(folder: string, path: string): void;
  };
  export default files;
}

declare module "civetta:plugin/state@0.1.0" {
  const state: {
    get(key: string): Uint8Array | null;
    set(key: string, value: Uint8Array): void;
    remove(key: string): void;
    keys(): string[];
  };
  export default state;
}

declare module "civetta:plugin/config@0.1.0" {
  const config: { get(name: string): string };
  export default config;
}

declare module "civetta:plugin/secrets@0.1.0" {
  const secrets: { get(name: string): string };
  export default secrets;
}

declare module "civetta:plugin/model@0.1.0" {
  const model: { ask(instructions: string, prompt: string, maxTokens: number): string };
  export default model;
}

declare module "civetta:plugin/log@0.1.0" {
  const log: {
    write(level: "debug" | "info" | "warn" | "error", message: string): void;
    progress(done: number, total: number | null, message: string): void;
  };
  export default log;
}

declare module "civetta:plugin/system@0.1.0" {
  const system: { random(): bigint; sleep(milliseconds: number): void };
  export default system;
}

/** The SDK sends these to the plugin's log. */
declare const console: Record<"debug" | "log" | "info" | "warn" | "error", (...parts: unknown[]) => void>;
