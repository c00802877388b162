// The way to the server. Nothing here throws because of it, and only a tool call waits long for it.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";

const RECALL_SECONDS = 2;
const CALL_SECONDS = 30;
const REST_SECONDS = 30; // after a silence, no prompt waits for the server this long
const FINISH_SECONDS = 5;
const SCREEN_SECONDS = 10;
const WAITING_MAX = 1000;
const TRY_LATER = [0, 401, 408, 429, 502, 503, 504]; // 0 is no answer; after a 401, a new key will deliver it

const succeeded = (status) => status >= 200 && status < 300;

export function readJson(file) {
  try {
    return JSON.parse(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
  } catch {
    return undefined;
  }
}

export function writeJson(file, value) {
  const scratch = `${file}.${randomUUID()}.tmp`;
  fs.writeFileSync(scratch, JSON.stringify(value, null, 2), { mode: 0o600 });
  fs.renameSync(scratch, file);
}

/** The posts without their secrets and private text. Rotulus's own program removes those. */
function screened([program, ...words], posts) {
  return new Promise((resolve, reject) => {
    const options = { timeout: SCREEN_SECONDS * 1000, maxBuffer: Infinity, windowsHide: true };
    const child = execFile(program, words, options, (error, printed) => (error ? reject(error) : resolve(printed)));
    child.stdin.on("error", () => {}).end(JSON.stringify(posts));
  }).then(JSON.parse);
}

/**
 * A post that cannot be sent waits as a file in `outbox`, once it has been screened.
 * So it outlasts the server's absence and this process. Until then it is in memory alone.
 */
export class Link {
  #folder;
  #connection;
  #warn;
  #restsUntil = 0;
  #trouble = "";
  #number = 0;
  #sending = Promise.resolve();
  #isAsked = false;
  #unsaved = new Set();
  #saving = Promise.resolve();

  constructor(folder, connection, warn) {
    this.#folder = folder;
    this.#connection = connection;
    this.#warn = warn;
  }

  /** Those that the server gave last: OpenClaw asks for them at a point where it cannot wait. */
  tools() {
    const saved = readJson(join(this.#folder, "tools.json"));
    return Array.isArray(saved) ? saved : [];
  }

  /** Whether the server answered. */
  async refreshTools() {
    const { tools } = await this.peek("/local/memory/tools");
    try {
      if (tools && JSON.stringify(tools) !== JSON.stringify(this.tools())) {
        writeJson(join(this.#folder, "tools.json"), tools);
      }
    } catch (error) {
      this.#warn(error.message);
    }
    return Boolean(tools);
  }

  /** For a prompt, which does better without the answer than with a delay. */
  async peek(path, body) {
    if (performance.now() < this.#restsUntil) return {};
    const { status, answer } = await this.#exchange(path, body, this.#connection.recall_seconds ?? RECALL_SECONDS);
    this.#report(status, answer);
    return succeeded(status) ? answer : {};
  }

  /** For the model, which is to read a refusal too. */
  async call(path, body, signal) {
    return (await this.#exchange(path, body, CALL_SECONDS, signal)).answer;
  }

  /** Whether it was taken. `finish` sends or saves it. */
  post(path, body) {
    try {
      const waiting = this.#waiting().length + this.#unsaved.size;
      if (waiting >= WAITING_MAX) throw new Error(`${WAITING_MAX} wait for ${this.#connection.url}`);
      this.#unsaved.add({ path, body });
      return true;
    } catch (error) {
      this.#warn(`A post is dropped: ${error.message}.`);
      return false;
    }
  }

  /** Sends what waits. When that has failed or has taken too long, it saves the rest. */
  async finish() {
    if (!this.#isAsked) {
      this.#isAsked = true;
      this.#sending = this.#sending.then(() => this.#send()).catch((error) => this.#warn(error.message));
    }
    if (performance.now() >= this.#restsUntil) {
      let timer;
      await Promise.race([this.#sending, new Promise((done) => (timer = setTimeout(done, FINISH_SECONDS * 1000)))]);
      clearTimeout(timer);
    }
    this.#saving = this.#saving.then(() => this.#save());
    await this.#saving;
  }

  /** If they cannot be screened, they stay in memory. */
  async #save() {
    const posts = [...this.#unsaved];
    if (!posts.length) return;
    const outbox = join(this.#folder, "outbox");
    try {
      const clean = await screened(this.#connection.screen ?? ["rotulus", "host", "screen"], posts);
      fs.mkdirSync(outbox, { recursive: true, mode: 0o700 });
      for (const post of clean) {
        const order = `${String(Date.now()).padStart(15, "0")}-${String(this.#number++).padStart(9, "0")}`;
        writeJson(join(outbox, `${order}-${randomUUID()}.json`), post);
      }
      for (const post of posts) this.#unsaved.delete(post);
    } catch (error) {
      this.#warn(
        `Unsent posts could not be redacted and saved (${error.code ?? error.name}). They are lost if OpenClaw ` +
          "ends before the server is back. Run `rotulus host install openclaw`.",
      );
    }
  }

  #waiting() {
    const outbox = join(this.#folder, "outbox");
    const names = fs.existsSync(outbox) ? fs.readdirSync(outbox).filter((name) => name.endsWith(".json")) : [];
    return names.sort().map((name) => join(outbox, name));
  }

  async #send() {
    this.#isAsked = false;
    for (const file of this.#waiting()) {
      const post = readJson(file); // nothing, if another process has sent it
      if (post?.path && !(await this.#deliver(post))) return;
      fs.rmSync(file, { force: true });
    }
    for (const post of [...this.#unsaved]) {
      if (this.#waiting().length) return this.#send(); // they were saved meanwhile, and the order is to be kept
      if (!(await this.#deliver(post))) return;
      this.#unsaved.delete(post);
    }
  }

  /** Whether it is done with. */
  async #deliver({ path, body }) {
    const { status, answer } = await this.#exchange(path, body, CALL_SECONDS, undefined, true);
    this.#report(status, answer);
    return !TRY_LATER.includes(status);
  }

  #report(status, answer) {
    const trouble = succeeded(status) ? "" : String(answer.message ?? answer.error);
    if (trouble && trouble !== this.#trouble) this.#warn(trouble);
    this.#trouble = trouble;
  }

  /** It follows no redirect, so the key goes to the server alone. A request `aside` keeps no process alive. */
  async #exchange(path, body, seconds, signal, aside = false) {
    const { url, key, workspace } = this.#connection;
    const failed = (status, message) => ({ status, answer: { ok: false, error: "unreachable", message } });
    const late = AbortSignal.timeout(Math.ceil(seconds * 1000));
    let status;
    const chunks = [];
    try {
      const target = new URL(url + path);
      if (workspace) target.searchParams.set("workspaceId", workspace);
      const response = await new Promise((resolve, reject) => {
        const options = {
          method: body === undefined ? "GET" : "POST",
          headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
          signal: signal ? AbortSignal.any([signal, late]) : late,
          agent: false,
        };
        const request = (target.protocol === "https:" ? https : http).request(target, options, resolve);
        request.on("error", reject).on("socket", (socket) => aside && socket.unref());
        request.end(JSON.stringify(body));
      });
      status = response.statusCode;
      for await (const chunk of response) chunks.push(chunk);
    } catch (error) {
      // A refused connection costs nothing, so that is tried each time.
      if (late.aborted) this.#restsUntil = performance.now() + REST_SECONDS * 1000;
      return failed(0, `${url} does not answer: ${late.aborted ? "timed out" : (error.code ?? error.name)}.`);
    }
    this.#restsUntil = 0;
    try {
      const answer = status === 204 ? {} : JSON.parse(Buffer.concat(chunks).toString());
      if (answer && typeof answer === "object" && !Array.isArray(answer)) return { status, answer };
    } catch {
      // It is not JSON, which is said below.
    }
    return failed(status >= 400 ? status : 0, `${url} answered ${status}, and not as Rotulus does.`);
  }
}
