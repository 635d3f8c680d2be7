// Reading and writing an origin's local storage and IndexedDB, in an empty page of that origin.

/** A larger database is a cache, not a login. */
const LARGEST_DATABASE = 4 << 20;

/**
 * @typedef {{name: string, keyPath: string | string[], unique: boolean, multiEntry: boolean}} Index
 * @typedef {{name: string, keyPath: string | string[] | null, autoIncrement: boolean, indexes: Index[], records: any}} Store
 */

/**
 * @template Result
 * @param {IDBRequest<Result>} request
 * @returns {Promise<Result>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * As JSON, in which all but the plainest values are a kind and its parts.
 * @param {any} value
 * @returns {Promise<any>}
 */
async function encode(value) {
  const all = (/** @type {Iterable<any>} */ items) => Promise.all(Array.from(items, encode));
  const bytes = (/** @type {ArrayBufferLike} */ buffer) => Array.from(new Uint8Array(buffer));
  if (value === null || /string|boolean/.test(typeof value) || Number.isFinite(value)) return value;
  if (typeof value !== "object") return [typeof value, String(value)];
  if (value instanceof Date) return ["Date", await encode(value.getTime())];
  if (value instanceof RegExp) return ["RegExp", value.source, value.flags];
  if (value instanceof Blob) return ["Blob", bytes(await value.arrayBuffer()), value.type];
  if (value instanceof ArrayBuffer) return ["ArrayBuffer", bytes(value)];
  if (ArrayBuffer.isView(value)) {
    return [value.constructor.name, bytes(value.buffer.slice(value.byteOffset, value.byteOffset + value.byteLength))];
  }
  if (value instanceof Map || value instanceof Set || Array.isArray(value))
    return [value.constructor.name, await all(value)];
  // A key that the browser will not give out is left out.
  return value instanceof CryptoKey ? ["undefined"] : ["Object", await all(Object.entries(value))];
}

/**
 * @param {any} value
 * @returns {any}
 */
function decode(value) {
  if (!Array.isArray(value)) return value;
  const [kind, first, second] = value;
  switch (kind) {
    case "undefined":
      return undefined;
    case "number":
      return Number(first);
    case "bigint":
      return BigInt(first);
    case "Date":
      return new Date(decode(first));
    case "RegExp":
      return new RegExp(first, second);
    case "Blob":
      return new Blob([new Uint8Array(first)], { type: second });
    case "ArrayBuffer":
      return new Uint8Array(first).buffer;
    case "Array":
      return first.map(decode);
    case "Object":
      return Object.fromEntries(first.map(decode));
    case "Map":
      return new Map(first.map(decode));
    case "Set":
      return new Set(first.map(decode));
    default:
      return new (Reflect.get(self, kind))(new Uint8Array(first).buffer);
  }
}

/** @param {string} name */
async function readDatabase(name) {
  const database = await resultOf(indexedDB.open(name));
  /** @type {Store[]} */
  const stores = [];
  for (const name of database.objectStoreNames) {
    const store = database.transaction(name).objectStore(name);
    const indexes = Array.from(store.indexNames, (name) => {
      const { keyPath, unique, multiEntry } = store.index(name);
      return { name, keyPath, unique, multiEntry };
    });
    const records = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
    // Encoding makes it much larger, so most of what is too large is caught here.
    JSON.stringify(records, (_, value) => spend(value));
    stores.push({
      name,
      keyPath: store.keyPath,
      autoIncrement: store.autoIncrement,
      indexes,
      records: await encode(records),
    });
  }
  database.close();
  return JSON.stringify({ version: database.version, stores });
}

let allowance = 0;

/**
 * Counts a value against the database's allowance, and throws if that is used up.
 * @param {any} value
 */
function spend(value) {
  const binary =
    value instanceof Blob
      ? value.size
      : value instanceof ArrayBuffer || ArrayBuffer.isView(value)
        ? value.byteLength
        : 0;
  allowance -= 4 + 4 * binary + (typeof value === "string" ? value.length : 0);
  if (allowance < 0) throw new RangeError("the database is too large");
  return binary > 0 || typeof value === "bigint" ? null : value;
}

/**
 * @param {string} name
 * @param {{version: number, stores: Store[]}} saved
 */
async function writeDatabase(name, { version, stores }) {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const { name, keyPath, autoIncrement, indexes, records } of stores) {
      const store = opening.result.createObjectStore(name, { keyPath, autoIncrement });
      for (const { name, keyPath, ...options } of indexes) store.createIndex(name, keyPath, options);
      const [keys, values] = decode(records);
      for (const [index, value] of values.entries()) store.put(value, keyPath === null ? keys[index] : undefined);
    }
  };
  (await resultOf(opening)).close();
}

export function createStorageApi() {
  return {
    /** @param {string} expectedOrigin */
    async read(expectedOrigin) {
      // An address that the browser refuses outright has no storage.
      if (self.origin !== expectedOrigin) return { local: {}, databases: {} };
      /** @type {[string, string][]} */
      const databases = [];
      for (const { name = "" } of await indexedDB.databases()) {
        allowance = LARGEST_DATABASE;
        const saved = await readDatabase(name).catch(() => null);
        if (saved) databases.push([name, saved]);
      }
      const keys = Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index) ?? "");
      return {
        local: Object.fromEntries(keys.map((key) => [key, localStorage.getItem(key)])),
        databases: Object.fromEntries(databases),
      };
    },

    /**
     * @param {string} expectedOrigin
     * @param {Record<string, string>} local
     * @param {Record<string, string>} databases
     */
    async write(expectedOrigin, local, databases) {
      if (self.origin !== expectedOrigin) throw new Error("the browser would not open it");
      for (const [key, value] of Object.entries(local)) localStorage.setItem(key, value);
      for (const [name, saved] of Object.entries(databases)) await writeDatabase(name, JSON.parse(saved));
    },

    /**
     * @param {string} expectedOrigin
     * @param {Record<string, string>} items
     */
    writeSession(expectedOrigin, items) {
      if (self.origin !== expectedOrigin || self !== top || sessionStorage.length > 0) return;
      for (const [key, value] of Object.entries(items)) sessionStorage.setItem(key, value);
    },
  };
}
