import { type JSONRPCMessage, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { randomId } from "../tool/digest.ts";
import { malformed, UpstreamError } from "./failure.ts";

/** For all the replies of one exchange together. */
export const MAX_REPLY_BYTES = 4 * 1024 * 1024;
/** Each page of a list is a request, and so is each answer to a request of the upstream's. */
const MAX_REQUESTS = 200;

/** Resuming a stream asks for the rest of a reply. It never sends the call again. */
const RESUMING = {
  maxRetries: 1,
  initialReconnectionDelay: 100,
  maxReconnectionDelay: 100,
  reconnectionDelayGrowFactor: 1,
};

type Fail = (error: UpstreamError) => never;

/** A `fetch` that follows no redirect, and lets an upstream use only so much. */
function boundedFetch(fail: Fail): (url: string | URL, init?: RequestInit) => Promise<Response> {
  let [requests, bytes] = [0, 0];
  return async (url, init) => {
    // Nothing listens between calls, so the stream for the upstream's own messages is never opened.
    if (init?.method === "GET" && !new Headers(init.headers).has("last-event-id")) {
      return new Response(null, { status: 405 });
    }
    if (++requests > MAX_REQUESTS) fail(new UpstreamError("TOO_BIG", `took more than ${MAX_REQUESTS} requests`));
    const response = await fetch(url, { ...init, redirect: "manual" }).catch(() =>
      fail(new UpstreamError("ABSENT", "could not be reached")),
    );
    if (response.status >= 300 && response.status < 400) {
      fail(new UpstreamError("REDIRECT", "answered with a redirect, which goppi does not follow"));
    }
    const counted = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        bytes += chunk.byteLength;
        if (bytes > MAX_REPLY_BYTES) {
          fail(new UpstreamError("TOO_BIG", `sent more than ${MAX_REPLY_BYTES} bytes, which is the limit`));
        }
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(counted), response);
  };
}

export interface Route {
  url: URL;
  headers: Record<string, string>;
  sessionId?: string;
  protocolVersion?: string;
}

/** The SDK's transport, for one exchange with a server that may not behave. */
export class Transport extends StreamableHTTPClientTransport {
  /** Every client counts its requests from 0. Two on one session would get each other's replies. */
  readonly #prefix = `${randomId()}-`;
  readonly #unanswered = new Map<unknown, string | number>();
  readonly #onFailure: (error: UpstreamError) => void;

  constructor({ url, headers, sessionId, protocolVersion }: Route, onFailure: (error: UpstreamError) => void) {
    const fetch = boundedFetch((error) => {
      onFailure(error);
      throw error;
    });
    super(url, { fetch, requestInit: { headers }, sessionId, protocolVersion, reconnectionOptions: RESUMING });
    this.#onFailure = onFailure;
  }

  #listening?: Transport["onmessage"];

  /** The client sets its listener anew after it has found out the era. */
  #restoreIds(): void {
    const deliver = this.onmessage;
    if (deliver === this.#listening) return;
    this.#listening = this.onmessage = (message) => {
      if ("method" in message) return deliver?.(message);
      const id = this.#unanswered.get(message.id);
      if (id === undefined) return;
      this.#unanswered.delete(message.id);
      deliver?.({ ...message, id });
    };
  }

  override async send(
    message: JSONRPCMessage,
    options?: Parameters<StreamableHTTPClientTransport["send"]>[1],
  ): Promise<void> {
    if (!("method" in message && "id" in message)) return super.send(message, options);
    this.#restoreIds();
    const id = this.#prefix + message.id;
    this.#unanswered.set(id, message.id);
    const onRequestStreamEnd = (): void => {
      if (this.#unanswered.has(id)) this.#onFailure(malformed());
    };
    return super.send({ ...message, id }, { ...options, onRequestStreamEnd });
  }
}
