// One session as this page knows it: its story, its pictures, and the socket that keeps them current.

import { call, path, Refusal, renewLink, root, send, viewerLink } from "./api.js";
import { isSameView, merge } from "./story.js";
import { toast } from "./widgets.js";

const RETRY_MS = 1500;

/** Dispatches `change` whenever one of its fields has changed, and `choices` when a `<select>` is opened. */
export class Connection extends EventTarget {
  /** @type {BrowserTab[]} */
  tabs = [];
  /** @type {"nobody" | "asked" | "yours"} */
  control = "nobody";
  /** By this viewer or another. */
  isTakenOver = false;
  isLost = false;
  /** @type {((frame: Blob) => Promise<void>) | null} */
  #draw = null;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<number, Promise<Likeness>>} */
  #likenesses = new Map();
  #signal;

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  static async open(id, signal) {
    return new Connection(await call("GET", path`sessions/${id}/viewer/story`), signal);
  }

  /**
   * @param {Story} story
   * @param {AbortSignal} signal
   */
  constructor(story, signal) {
    super();
    this.story = story;
    this.id = story.session.session_id;
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#socket?.close());
    document.addEventListener("visibilitychange", () => this.#sayIfWatching(), { signal });
    this.#connect().catch(() => this.#retry());
  }

  get isOpen() {
    return this.story.session.status === "active";
  }

  /** The agent that is at work, if one is. */
  get running() {
    return this.story.agents.find(({ status }) => status === "active");
  }

  /**
   * Calls `listener` now and after each change.
   * @param {() => void} listener
   * @param {AbortSignal} signal
   */
  follow(listener, signal) {
    this.addEventListener("change", listener, { signal });
    listener();
  }

  /**
   * The server makes frames only meanwhile, and sends more only as they are drawn.
   * @param {(frame: Blob) => Promise<void>} draw
   * @param {AbortSignal} signal
   */
  watch(draw, signal) {
    this.#draw = draw;
    this.#sayIfWatching();
    signal.addEventListener("abort", () => {
      this.#draw = null;
      this.#sayIfWatching();
      this.handBack();
    });
  }

  takeOver() {
    this.command({ do: "take_over" });
    this.#change(() => (this.control = "asked"));
  }

  handBack() {
    if (this.control !== "nobody") this.command({ do: "hand_back" });
  }

  /** @param {object} command */
  command(command) {
    this.#say({ type: "control", command });
  }

  /**
   * The agent needs the page back to go on.
   * @param {AgentRun} run
   * @param {{answer: string, approve?: boolean}} reply
   */
  reply({ agent_id, question }, reply) {
    if (this.isLost) throw new Error("the server cannot be reached");
    this.handBack();
    this.#say({ type: "reply", agent_id, reply: { ...reply, question: question?.number } });
  }

  /**
   * What there is to show the page after a step by.
   * @param {number} number
   */
  likeness(number) {
    const viewer = path`sessions/${this.id}/viewer`;
    const fetchShot = async (/** @type {string} */ which) => {
      const answer = await send("GET", `${viewer}/pictures/${number}${which}`);
      const [after, hurried] = ["after-step", "hurried"].map((name) => answer.headers.get(`x-civetta-${name}`));
      return { jpeg: await answer.blob(), after: Number(after), isHurried: hurried === "true" };
    };
    /** @returns {Promise<Likeness>} */
    const load = async () => {
      const next = await fetchShot("").catch(() => null);
      if (next?.after === number) return { shot: next, seen: null };
      if (!next) this.#likenesses.delete(number);
      const [earlier, seen] = await Promise.all([
        fetchShot("/earlier").catch(() => null),
        call("GET", `${viewer}/seen/${number}`).catch(() => null),
      ]);
      const fits = earlier && isSameView(this.story.steps, earlier.after, number);
      return { shot: fits ? earlier : null, seen: seen?.text ?? null };
    };
    if (!this.story.session.recording) return Promise.resolve(null);
    const likeness = this.#likenesses.get(number) ?? load();
    this.#likenesses.set(number, likeness);
    return likeness;
  }

  async #connect() {
    if (!this.isOpen) return;
    const url = new URL(path`sessions/${this.id}/viewer/socket` + (await viewerLink(this.id)).search, root);
    if (this.#signal.aborted) return;
    this.#socket = new WebSocket(url.href.replace("http", "ws"));
    let drawing = Promise.resolve();
    this.#socket.onopen = () => {
      this.isLost = false;
      this.#sayIfWatching();
    };
    this.#socket.onmessage = ({ data }) => {
      if (!(data instanceof Blob)) return this.#change(() => this.#hear(JSON.parse(data)));
      const drawn = () => this.#say({ type: "drawn" });
      drawing = drawing.then(() => this.#draw?.(data)).then(drawn, drawn);
    };
    this.#socket.onclose = () => this.#retry();
  }

  #retry() {
    if (this.#signal.aborted) return;
    this.#change(() => Object.assign(this, { control: "nobody", isTakenOver: false, isLost: this.isOpen }));
    const reconnect = async () => {
      try {
        merge(this.story, await call("GET", path`sessions/${this.id}/viewer/story`));
        this.#change(() => (this.isLost = this.isOpen));
        await this.#connect();
      } catch (error) {
        if (!(error instanceof Refusal && error.status === 401)) this.#retry();
      }
    };
    if (this.isOpen) setTimeout(reconnect, RETRY_MS);
  }

  /** @param {Told} told */
  #hear(told) {
    if (told.type === "story") merge(this.story, told);
    else if (told.type === "tabs") [this.tabs, this.isTakenOver] = [told.tabs, told.taken_over];
    else if (told.type === "control") [this.control, this.isTakenOver] = [told.yours ? "yours" : "nobody", told.yours];
    else if (told.type === "choices") this.dispatchEvent(new CustomEvent("choices", { detail: told.choices }));
    else if (told.type === "token") renewLink(told.token);
    else toast(told.text);
  }

  /** @param {() => unknown} change */
  #change(change) {
    change();
    this.dispatchEvent(new Event("change"));
  }

  #sayIfWatching() {
    this.#say({ type: "watching", on: this.#draw !== null && !document.hidden });
  }

  /** @param {object} message */
  #say(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }
}
