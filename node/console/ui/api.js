// Asks the node, once or again and again.

const TIMEOUT_MS = 15_000;
/** A feed rests this many times as long as its answer took, so a costly one spares the cluster. */
const REST_FACTOR = 4;
const REST_MAX_MS = 30_000;

/** The status is 0 if the node did not answer. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} name
 * @param {{query?: Record<string, string | number | null>, body?: object}} [request] With a body,
 *   it is a POST.
 */
export async function call(name, { query = {}, body } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  const post = body && {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let response;
  let answer;
  try {
    response = await fetch(`api/${name}?${new URLSearchParams(given)}`, { ...post, signal });
    answer = await response.json();
  } catch {
    throw new Refusal(0, "The node does not answer");
  }
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

/**
 * The latest answer to one question. It outlasts an error, unless that is a lack of rights.
 * @template T
 */
export class Feed {
  /** @type {T | undefined} */
  data;
  /** @type {Refusal | undefined} */
  error;
  /** @type {Date | undefined} */
  answeredAt;
  #timer;
  #latest = 0;
  /** Null while an answer is on its way. */
  #restedAt = null;
  #isWanted = false;

  /**
   * @param {() => Promise<T>} ask
   * @param {{everyMs: number, signal: AbortSignal, onChange: (feed: Feed<T>) => void}} options
   */
  constructor(ask, options) {
    this.ask = ask;
    this.options = options;
    this.refresh();
  }

  /** Asks now, and ignores any answer that is still on its way. */
  async refresh() {
    const { signal, onChange } = this.options;
    clearTimeout(this.#timer);
    if (signal.aborted) return;
    const [turn, began] = [++this.#latest, performance.now()];
    [this.#restedAt, this.#isWanted] = [null, false];
    const outcome = await this.ask().then(
      (data) => ({ data, error: undefined, answeredAt: new Date() }),
      (error) => (error.status === 403 ? { data: undefined, error } : { error }),
    );
    if (turn !== this.#latest || signal.aborted) return;
    Object.assign(this, outcome);
    const restMs = this.error ? 0 : (performance.now() - began) * REST_FACTOR;
    this.#restedAt = performance.now() + Math.min(restMs, REST_MAX_MS);
    this.#schedule();
    onChange(this);
  }

  /** Asks again as soon as the feed has had its answer and its rest. */
  hasten() {
    this.#isWanted = true;
    if (this.#restedAt !== null) this.#schedule();
  }

  #schedule() {
    const turn = this.#latest;
    const waitMs = Math.max(
      this.#restedAt - performance.now(),
      this.#isWanted ? 0 : this.options.everyMs,
    );
    // A hidden tab gets no frames, so it asks nothing, and its session can end.
    const next = () => requestAnimationFrame(() => turn === this.#latest && this.refresh());
    clearTimeout(this.#timer);
    this.#timer = setTimeout(next, waitMs);
  }
}
