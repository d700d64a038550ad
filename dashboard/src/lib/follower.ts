import { address } from "./address";
import { get } from "./client";
import { reportInterruption } from "./interruptions";
import { parseAnswer } from "./json";
import { Output } from "./output";
import { ApiError, toApiError } from "./api-error";
import { Store } from "./store";
import type { Message, MessagePage, Run } from "./types";

const TEND_MS = 1000;
const QUIET_MS = 3000;
const BURST_MS = 50;

const NO_SOCKET = new ApiError(
  0,
  "the bridge cannot be reached",
  "Until it is back, this page asks every second or so.",
);

/**
 * Follows one run over the bridge's socket, from its first message. A socket can die without a word, and a queued run's
 * reason changes without a message, so whenever it is quiet the same messages are asked for over HTTP.
 */
export class Follower {
  readonly run: Store<Run>;
  readonly output = new Output();
  /** What each step's model has said so far. */
  readonly replies = new Store<Readonly<Record<number, string>>>({});
  /** Grows whenever something besides output may have changed: a step, or an execution of a longer run. */
  readonly progress = new Store(0);
  /** True once the last message has come. */
  readonly complete = new Store(false);

  #socket: WebSocket | undefined;
  #cursor: string | undefined;
  #heard = 0;
  #heardAt = 0;
  #timer: ReturnType<typeof setInterval> | undefined;
  #advancing: ReturnType<typeof setTimeout> | undefined;
  #asking = false;

  constructor(
    run: Run,
    readonly socketUrl: string,
    readonly secret: string,
  ) {
    this.run = new Store(run);
  }

  start() {
    if (this.complete.get()) return;
    this.#timer = setInterval(() => void this.#tend(), TEND_MS);
    this.#heardAt = Date.now();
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
      return; // An https page may not open a ws socket. Tending reports it.
    }
    this.#socket.onopen = () => this.#socket?.send(this.secret);
    this.#socket.onclose = () => this.#disconnect();
    this.#socket.onmessage = (event: MessageEvent<string>) => {
      const message = parseAnswer(event.data) as Message;
      if (message.type === "error") return;
      this.#heard++;
      this.#heardAt = Date.now();
      this.#report(undefined);
      this.#take(message);
      if (message.type === "status" && this.run.initial.kind !== "program") this.#advance();
    };
  }

  #disconnect() {
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#socket = undefined;
  }

  async #tend() {
    if (this.#asking || (this.#socket && Date.now() - this.#heardAt < QUIET_MS)) return;
    this.#asking = true;
    try {
      await this.#catchUp();
    } catch (error) {
      if (this.#timer) this.#report(toApiError(error));
    }
    this.#asking = false;
    this.#heardAt = Date.now();
    if (this.#timer && !this.#socket) this.#connect();
  }

  async #catchUp() {
    for (let more = true; more;) {
      const heard = this.#heard;
      const page = await get<MessagePage>(address(`/v1/runs/${this.run.initial.id}/output`, { cursor: this.#cursor }));
      if (!this.#timer || this.#heard !== heard) return;
      const open = this.#socket?.readyState === WebSocket.OPEN;
      // A socket that has missed something is replaced, or it might yet send the same again.
      if (!open || page.messages.length > 0) this.#disconnect();
      this.#report(open ? undefined : NO_SOCKET);
      for (const message of page.messages) this.#take(message);
      more = page.more;
      if (!more) this.#take({ type: page.run.finished_at ? "end" : "status", run: page.run });
    }
  }

  /** Messages come in bursts, as when the page opens, and one reading serves a burst. */
  #advance() {
    this.#advancing ??= setTimeout(() => {
      this.#advancing = undefined;
      this.progress.set(this.progress.get() + 1);
    }, BURST_MS);
  }

  #take(message: Message) {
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
        this.#advance();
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
