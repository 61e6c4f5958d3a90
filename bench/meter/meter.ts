// It runs in the Worker. Locally the Worker and its Durable Objects share an isolate, and so one meter.

export interface Statement {
  sql: string;
  params: unknown[];
  /** Sent while a request was being answered, and not by a Queue's consumer or an object. */
  forRequest: boolean;
  rowsRead: number;
  rowsWritten: number;
}

export interface Reading {
  /** For each HTTP request, the longest chain of trips in which each began after the one before had ended. */
  requests: { trips: number; ms: number }[];
  statements: Statement[];
  consumerRuns: number;
  /** Alarms too. */
  objectRequests: number;
  /** Values put or deleted, and alarms set. */
  objectRows: number;
  messages: number;
  kvReads: number;
}

export interface Settings {
  /** Added to every call of D1, KV, an object or a Queue. */
  delayMs: number;
  /** D1 gives no counts with some results, so counting runs those queries twice. */
  countRows: boolean;
}

function blank(): Reading {
  return { requests: [], statements: [], consumerRuns: 0, objectRequests: 0, objectRows: 0, messages: 0, kvReads: 0 };
}

/** It expects one request at a time. */
export class Meter {
  settings: Settings = { delayMs: 0, countRows: false };
  reading = blank();
  /** Work under way, and messages that have yet to be consumed. */
  unfinished = 0;
  #chain = 0;

  async during<Result>(work: Promise<Result>): Promise<Result> {
    this.unfinished++;
    try {
      return await work;
    } finally {
      this.unfinished--;
    }
  }

  async trip<Result>(forRequest: boolean, proceed: () => Promise<Result>): Promise<Result> {
    const position = this.#chain + 1;
    const { delayMs } = this.settings;
    try {
      return await this.during(delayMs > 0 ? scheduler.wait(delayMs).then(proceed) : proceed());
    } finally {
      if (forRequest) this.#chain = Math.max(this.#chain, position);
    }
  }

  async request(answer: () => Promise<Response> | Response): Promise<Response> {
    const [chain, start] = [this.#chain, Date.now()];
    const response = await answer();
    this.reading.requests.push({ trips: this.#chain - chain, ms: Date.now() - start });
    return response;
  }

  /** All that has happened since the last reading, once nothing more follows from it. */
  async take(): Promise<Reading> {
    while (this.unfinished > 0) await scheduler.wait(2);
    const { reading } = this;
    this.reading = blank();
    return reading;
  }
}

export const meter = new Meter();
