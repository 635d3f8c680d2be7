// Uses each part of the JavaScript SDK.

import { config, decode, encode, files, http, scraper, state, tool } from "civetta";
import * as z from "zod";

export const tour = tool({
  description: "Reports what the host's interfaces gave.",
  parameters: z.object({ url: z.string() }),
  run({ url }, page) {
    state.set("visits", Number(state.get("visits") ?? 0) + 1);
    files.write("data", "word.txt", encode("naïve"));
    const found = {
      fetched: http.send(url).json(),
      file: decode(files.read("data", "word.txt")),
      size: files.entries("data", "")[0].size,
      visits: state.get("visits"),
      colour: config.get("colour"),
      field: page.locate("label").all()[0].query("input")[0].value,
    };
    return { found, random: Math.random() };
  },
});

export const crash = tool({
  description: "Throws.",
  run() {
    console.log("about to crash");
    throw new RangeError("no owls");
  },
});

export const shout = scraper({
  description: "Shouts the heading.",
  urls: ["*/loud/*"],
  run: (page) => page.locate("h1").texts()[0]?.toUpperCase() ?? null,
});
