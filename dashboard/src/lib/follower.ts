import { address } from "./address";
import { get } from "./client";
import { reportInterruption } from "./interruptions";
import { parseResponse } from "./json";
import { Output } from "./output";
import { ApiError, toApiError } from "./api-error";
import { Store } from "./store";
import type { Message, MessagePage, Run } from "./types";

const POLL_MS = 1000;
const IDLE_MS = 3000;
const BURST_MS = 50;

const NO_SOCKET = new ApiError(
  0,
  "the bridge cannot be reached",
  "Until it is back, this page asks every second or so.",
);

/**
 * Follows one run over the bridge's WebSocket, from its first message. A socket can fail without closing, so whenever
 * it is idle or closed, the same messages and the run's status are polled over HTTP.
 */
export class Follower {
  readonly run: Store<Run>;
  readonly output = new Output();
  /** What each step's model has said so far. */
  readonly replies = new Store<Readonly<Record<number, string>>>({});
  /** Incremented whenever something besides output may have changed: a step, or an execution of a longer run. */
  readonly progress = new Store(0);
  /** True once the last message has come. */
  readonly complete = new Store(false);

  #socket: WebSocket | undefined;
  #cursor: string | undefined;
  #received = 0;
  #lastActivityAt = 0;
  #timer: ReturnType<typeof setInterval> | undefined;
  #progressTimer: ReturnType<typeof setTimeout> | undefined;
  #polling = false;

  constructor(
    run: Run,
    readonly socketUrl: string,
    readonly secret: string,
  ) {
    this.run = new Store(run);
  }

  start() {
    if (this.complete.get()) return;
    this.#timer = setInterval(() => void this.#pollIfIdle(), POLL_MS);
    this.#lastActivityAt = Date.now();
    this.#connect();
  }

  stop() {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#disconnect();
    this.#report(undefined);
  }

  #report(error: ApiError | undefined) {
    reportInterruption(`run ${this.run.initial.id}`, error);
  }

  #connect() {
    const url = address(`${this.socketUrl}/v1/runs/${this.run.initial.id}/stream`, { cursor: this.#cursor });
    try {
      this.#socket = new WebSocket(url);
    } catch {
      return; // An https page may not open a ws socket. The next poll reports it.
    }
    this.#socket.onopen = () => this.#socket?.send(this.secret);
    this.#socket.onclose = () => this.#disconnect();
    this.#socket.onmessage = (event: MessageEvent<string>) => {
      const message = parseResponse(event.data) as Message;
      if (message.type === "error") return;
      this.#received++;
      this.#lastActivityAt = Date.now();
      this.#report(undefined);
      this.#handle(message);
      if (message.type === "status" && this.run.initial.kind !== "program") this.#bumpProgress();
    };
  }

  #disconnect() {
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#socket = undefined;
  }

  async #pollIfIdle() {
    if (this.#polling || (this.#socket && Date.now() - this.#lastActivityAt < IDLE_MS)) return;
    this.#polling = true;
    try {
      await this.#catchUp();
    } catch (error) {
      if (this.#timer) this.#report(toApiError(error));
    }
    this.#polling = false;
    this.#lastActivityAt = Date.now();
    if (this.#timer && !this.#socket) this.#connect();
  }

  async #catchUp() {
    for (let more = true; more;) {
      const received = this.#received;
      const page = await get<MessagePage>(address(`/v1/runs/${this.run.initial.id}/output`, { cursor: this.#cursor }));
      if (!this.#timer || this.#received !== received) return;
      const open = this.#socket?.readyState === WebSocket.OPEN;
      // A socket that has missed something is replaced, or it might deliver these messages a second time.
      if (!open || page.messages.length > 0) this.#disconnect();
      this.#report(open ? undefined : NO_SOCKET);
      for (const message of page.messages) this.#handle(message);
      more = page.more;
      if (!more) this.#handle({ type: page.run.finished_at ? "end" : "status", run: page.run });
    }
  }

  /** Debounced, so that a burst of messages, as when the page opens, causes one refetch. */
  #bumpProgress() {
    this.#progressTimer ??= setTimeout(() => {
      this.#progressTimer = undefined;
      this.progress.set(this.progress.get() + 1);
    }, BURST_MS);
  }

  #handle(message: Message) {
    if ("cursor" in message) this.#cursor = message.cursor;
    switch (message.type) {
      case "output":
        this.output.print(message.stream, message.text);
        break;
      case "attempt":
        if (message.retry) this.output.remark(`attempt ${message.attempt}: the last was lost, so it starts again`);
        else if (this.run.initial.kind !== "program") this.output.remark(`execution ${message.execution}`);
        break;
      case "step":
        this.replies.set({ ...this.replies.get(), ...(!message.finished && { [message.number]: "" }) });
        this.#bumpProgress();
        break;
      case "reply": {
        const replies = this.replies.get();
        this.replies.set({ ...replies, [message.step]: (replies[message.step] ?? "") + message.text });
        break;
      }
      case "status":
        this.run.set({ ...this.run.get(), ...message.run });
        break;
      case "end":
        this.output.flush();
        this.run.set({ ...this.run.get(), ...message.run });
        this.complete.set(true);
        this.stop();
        break;
    }
  }
}
