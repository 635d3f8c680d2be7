import { tool } from "civetta";
import * as z from "zod";

// To use the page, take it as the second parameter of `run`, and ask for the rights in plugin.toml.
export const greet = tool({
  description: "Greet someone by name.",
  parameters: z.object({ name: z.string().describe("Who to greet.") }),
  run: ({ name }) => `Hello, ${name}!`,
});
