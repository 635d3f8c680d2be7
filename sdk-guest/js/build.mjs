// `node build.mjs OUTPUT`, in a plugin's folder: checks its types, bundles src/index and makes a component of it.

import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { componentize } from "componentize-qjs";
import { build } from "esbuild";

const sdk = fileURLToPath(new URL(".", import.meta.url));

if (existsSync("tsconfig.json") && spawnSync("node_modules/.bin/tsc", { stdio: "inherit" }).status !== 0) {
  process.exit(1);
}

const entry = `
  import { serve } from ${JSON.stringify(join(sdk, "exports.ts"))};
  import * as plugin from "./src/index";
  export const { tools, scrapers } = serve(plugin);`;
// esbuild has printed its own errors.
const bundle = await build({
  stdin: { contents: entry, resolveDir: process.cwd() },
  alias: { civetta: join(sdk, "index.ts") },
  external: ["civetta:*"],
  bundle: true,
  format: "esm",
  write: false,
}).catch(() => process.exit(1));

const options = { witPath: join(sdk, "../../wit"), world: "plugin", sync: true };
const { component } = await componentize({ ...options, jsSource: bundle.outputFiles[0].text });
writeFileSync(process.argv[2], component);
