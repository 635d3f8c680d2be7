// From a session's steps and its agents' turns to one sequence. Nothing here touches the page.

/**
 * Adds what the server has newly told. Each list comes with the index of its first item.
 * @param {Story} story
 * @param {Story} news
 */
export function merge(story, news) {
  story.session = news.session;
  story.steps = story.steps.slice(0, news.first_step).concat(news.steps);
  for (const run of news.agents) {
    const known = story.agents.findIndex(({ agent_id }) => agent_id === run.agent_id);
    const steps = (story.agents[known]?.steps ?? []).slice(0, run.first_step).concat(run.steps);
    story.agents[known < 0 ? story.agents.length : known] = { ...run, steps };
  }
}

/**
 * Whether the page was neither left nor scrolled between the ends of two steps.
 * @param {Step[]} steps
 * @param {number} one
 * @param {number} other
 */
export function isSameView(steps, one, other) {
  const [first, ...later] = steps.slice(Math.min(one, other), Math.max(one, other) + 1);
  return !later.some((step) => step.url !== first.url || step.spot?.scrolled || leavesView(step));
}

/**
 * The steps after one, up to another, whose elements are still where they were acted on. Each place has its latest.
 * @param {Step[]} steps
 * @param {number} after
 * @param {number} last
 */
export function spottedSteps(steps, after, last) {
  /** @type {Map<string, {step: Step, area: Area}>} */
  const places = new Map();
  for (let number = last; number > after && !leavesView(steps[number]); number--) {
    const step = steps[number];
    const area = step.spot?.area;
    if (area && !places.has(area.join())) places.set(area.join(), { step, area });
    if (step.spot?.scrolled) break;
  }
  return [...places.values()].reverse();
}

/** @param {Step} step */
const leavesView = ({ action, result, url, trace }) =>
  result.Ok?.page_replaced || (trace?.from && trace.from !== url) || String(action.type).startsWith("scroll");

/** @param {Turn} turn */
export const tokensOf = ({ usage }) => usage.input_tokens + usage.output_tokens;

/**
 * @param {Story} story
 * @returns {Entry[]}
 */
export function entriesOf(story) {
  const moments = momentsOf(story.steps);
  /** @type {Entry[]} */
  const entries = [];
  let next = 0;
  const timeOf = (/** @type {string | null | undefined} */ time) =>
    time ? Date.parse(time) : Number.POSITIVE_INFINITY;
  const isBefore = (/** @type {number} */ index, /** @type {number} */ end) =>
    timeOf(moments[index]?.step?.started_at) < end;
  const takeUntil = (/** @type {number} */ end) => {
    while (isBefore(next, end)) entries.push(moments[next++]);
  };
  for (const run of story.agents) {
    takeUntil(timeOf(run.created_at));
    entries.push({ kind: "task", key: `task ${run.agent_id}`, run });
    for (const [index, turn] of run.steps.entries()) {
      const [key, nextTurn] = [`${run.agent_id} ${turn.number}`, run.steps[index + 1]];
      const end = timeOf(nextTurn?.started_at ?? run.closed_at);
      takeUntil(timeOf(turn.started_at));
      entries.push({ kind: "turn", key, turn });
      const unusable = turn.malformed
        ? [{ action: { type: "unusable reply" }, result: { Err: { message: turn.malformed } } }]
        : [];
      for (const [position, record] of [...unusable, ...turn.actions].entries()) {
        while (isBefore(next, end) && moments[next].action.type === "by_hand") entries.push(moments[next++]);
        if (isBefore(next, end) && moments[next].action.type === record.action.type) {
          entries.push({ ...moments[next++], turn, nextTurn });
        } else {
          const after = moments[next - 1]?.after;
          entries.push({ kind: "moment", key: `${key} ${position}`, ...record, inner: [], turn, nextTurn, after });
        }
      }
    }
    takeUntil(timeOf(run.closed_at));
    if (run.status === "closed") entries.push({ kind: "ending", key: `ending ${run.agent_id}`, run });
  }
  takeUntil(Number.POSITIVE_INFINITY);
  return entries;
}

/** @param {Step[]} steps in which a tool's own steps come before the tool's */
function momentsOf(steps) {
  /** @type {Moment[]} */
  const moments = [];
  for (const [after, step] of steps.entries()) {
    if (step.depth > 0) continue;
    const { action, result, spot } = step;
    const previous = moments.at(-1);
    const before = previous?.after;
    const hasStayed = !result.Ok?.page_replaced && step.url === previous?.step?.url;
    const marked = spot && (hasStayed ? "after" : spot.scrolled || before === undefined ? undefined : "before");
    const inner = steps.slice(before === undefined ? 0 : before + 1, after);
    moments.push({ kind: "moment", key: `step ${after}`, action, result, step, inner, before, after, marked });
  }
  return moments;
}
