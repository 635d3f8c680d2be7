// What the server sends.

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
/** Left, top, width and height in the session's viewport. */
type Area = [number, number, number, number];
type Fault = { code?: string; message: string; hint?: string | null };
type Outcome = { message: string; events?: string[]; data?: Json; page_replaced?: boolean };
type ActionResult = { Ok?: Outcome; Err?: Fault };
type Action = { type: string; [key: string]: Json };
type Listed<T> = { items: T[]; has_next: boolean };

interface Identity {
  owner: string;
  scopes: string[];
  model: string | null;
  version: string;
}

interface SessionInfo {
  session_id: string;
  status: "active" | "closed" | "error" | "timed_out";
  error: string | null;
  created_at: string;
  duration: number;
  viewport_width: number;
  viewport_height: number;
  recording: boolean;
  url: string;
}

interface Step {
  action: Action;
  result: ActionResult;
  url: string;
  started_at: string;
  duration_ms: number;
  depth: number;
  trace?: { from: string; appeared?: string; elements?: Record<string, { name?: string }> };
  spot?: { area: Area; scrolled: boolean };
}

/** One call of a model, and the actions that it chose. */
interface Turn {
  number: number;
  started_at: string;
  shown: string;
  remark: string;
  malformed?: string;
  actions: { action: Action; result: ActionResult }[];
  verdict?: { is_valid: boolean; reason: string };
  usage: { input_tokens: number; cached_tokens: number; output_tokens: number };
  model_ms: number;
}

interface Question {
  number: number;
  text: string;
  submission: { url: string; action: Action; element: string | null; fields: [string, string][] } | null;
}

interface AgentInfo {
  agent_id: string;
  session_id: string;
  task: string;
  model: string;
  status: "active" | "closed";
  created_at: string;
  closed_at: string | null;
  success: boolean | null;
  answer: string | null;
  question: Question | null;
}

interface AgentRun extends AgentInfo {
  ending: string | null;
  error: Fault | null;
  first_step: number;
  steps: Turn[];
}

interface Story {
  /** The viewer may neither take over nor answer. */
  only_watches: boolean;
  session: SessionInfo;
  first_step: number;
  steps: Step[];
  agents: AgentRun[];
}

/** A recorded picture, the step that it follows, and whether the next action had begun. */
type Shot = { jpeg: Blob; after: number; isHurried: boolean };

/** A step's own picture, or else an earlier one of the same view, and what its caller observed after it. */
type Likeness = { shot: Shot | null; seen: string | null };

type BrowserTab = { title: string; url: string; current: boolean };

type Choices = { id: string; name: string; labels: string[] };

type Told =
  | ({ type: "story" } & Story)
  | { type: "tabs"; tabs: BrowserTab[]; taken_over: boolean }
  | { type: "control"; yours: boolean }
  | { type: "choices"; choices: Choices }
  | { type: "token"; token: string }
  | { type: "notice"; text: string };

/** One action, with what surrounds it. */
interface Moment {
  kind: "moment";
  key: string;
  action: Action;
  result: ActionResult;
  /** Absent if the action never reached the browser. */
  step?: Step;
  /** What a plugin's tool did. */
  inner: Step[];
  turn?: Turn;
  nextTurn?: Turn;
  /** The numbers of the steps whose pictures show the page before and after it. */
  before?: number;
  after?: number;
  /** Which of those has the element where it was acted on. */
  marked?: "before" | "after";
}

type Entry =
  Moment | { kind: "task" | "ending"; key: string; run: AgentRun } | { kind: "turn"; key: string; turn: Turn };

interface Schema {
  type?: string | string[];
  description?: string;
  default?: Json;
  enum?: Json[];
  const?: Json;
  oneOf?: Schema[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

interface FieldSpec {
  name: string;
  label: string;
  /** An input's type, or `lines`. */
  type?: string;
  /** Values and their labels, for a list to choose from. */
  options?: [string, string][];
  required?: boolean;
  hint?: string;
  placeholder?: string;
  value?: string;
}

/** What a view is given. `signal` is aborted when the view is left. */
interface Visit {
  me: Identity;
  /** The parts of the address after the view's name. */
  path: string[];
  signal: AbortSignal;
  refresh(): Promise<void>;
}

type Child = Node | string | number | false | null | undefined | Child[];
