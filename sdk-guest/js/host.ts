// What the host offers besides the page. Every function returns when it is done: there are no promises.

import rawConfig from "civetta:plugin/config@0.1.0";
import rawFiles from "civetta:plugin/files@0.1.0";
import rawHttp from "civetta:plugin/http@0.1.0";
import rawLog from "civetta:plugin/log@0.1.0";
import rawModel from "civetta:plugin/model@0.1.0";
import rawSecrets from "civetta:plugin/secrets@0.1.0";
import rawState from "civetta:plugin/state@0.1.0";
import rawSystem from "civetta:plugin/system@0.1.0";
import rawTls from "civetta:plugin/tls@0.1.0";

export type ErrorKind = "denied" | "invalid-input" | "not-found" | "timeout" | "limit-exceeded" | "other";

/** Why a call failed. Let one from the host pass, and the user gets the host's code and hint. */
export class PluginError extends Error {
  readonly kind: ErrorKind;

  constructor(message: string, kind: ErrorKind = "other") {
    super(message);
    this.kind = kind;
  }
}

/** An interface of the host whose functions throw `PluginError`. */
export function checked<T extends object>(raw: T): T {
  const get = (_: object, name: PropertyKey) => {
    return (...parameters: unknown[]): unknown => {
      try {
        return Reflect.apply(Reflect.get(raw, name) as () => unknown, raw, parameters);
      } catch (thrown) {
        const { payload } = thrown as { payload?: { kind: ErrorKind; message: string } };
        throw payload ? new PluginError(payload.message, payload.kind) : thrown;
      }
    };
  };
  return new Proxy({}, { get }) as T;
}

// QuickJS has no TextEncoder or TextDecoder, but its URI functions speak UTF-8.
export function encode(text: string | Uint8Array): Uint8Array {
  if (typeof text !== "string") return text;
  return Uint8Array.from(unescape(encodeURIComponent(text.toWellFormed())), (byte) => byte.charCodeAt(0));
}

export function decode(bytes: Uint8Array): string {
  return decodeURIComponent(escape(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")));
}

export interface RequestOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
}

export interface HttpResponse {
  status: number;
  url: string;
  headers: Record<string, string>;
  body: Uint8Array;
  text(): string;
  json(): unknown;
}

export const http = {
  /** Any status is a response, not an error. */
  send(url: string, { method = "GET", headers = {}, body = "" }: RequestOptions = {}): HttpResponse {
    const response = checked(rawHttp).send({ method, url, headers: Object.entries(headers), body: encode(body) });
    const text = (): string => decode(response.body);
    return { ...response, headers: Object.fromEntries(response.headers), text, json: () => JSON.parse(text()) };
  },
};

export const tls: typeof rawTls = { connect: (host, port) => checked(checked(rawTls).connect(host, port)) };

/** Values that outlast calls and updates, kept as JSON. */
export const state = {
  get(key: string): unknown {
    const stored = checked(rawState).get(key);
    return stored ? JSON.parse(decode(stored)) : undefined;
  },
  set: (key: string, value: unknown): void => checked(rawState).set(key, encode(JSON.stringify(value))),
  remove: (key: string): void => checked(rawState).remove(key),
  keys: (): string[] => checked(rawState).keys(),
};

const { read, entries, write, remove } = checked(rawFiles);
export const files = {
  ...{ read, write, remove },
  entries: (folder: string, path = "") =>
    entries(folder, path).map((entry) => ({ ...entry, size: Number(entry.size) })),
};

export const config = checked(rawConfig);
export const secrets = checked(rawSecrets);
export const model = checked(rawModel);
export const log = rawLog;
export const system = rawSystem;
