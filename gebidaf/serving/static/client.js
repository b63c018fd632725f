// Requests to the server, and the collection of documents that it keeps for this tab.

const BUSY_RETRIES = 3;

// Its message is a sentence for the user. `status` is 0 if there was no reply.
export class ServerError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(method, url, options = {}, retries = BUSY_RETRIES) {
  let response, body;
  try {
    response = await fetch(url, { method, ...options });
    body = await response.text();
  } catch {
    options.signal?.throwIfAborted();
    throw new ServerError(0, "The server cannot be reached. Is it still running?");
  }
  const { ok, status, headers } = response;
  if (status === 503 && headers.has("Retry-After") && retries) {
    await new Promise((resume) => setTimeout(resume, 1000 * headers.get("Retry-After")));
    return request(method, url, options, retries - 1);
  }
  const reply = headers.get("Content-Type")?.includes("json") && body ? JSON.parse(body) : null;
  if (ok) return reply;
  throw new ServerError(status, reply?.detail ?? `The server failed with error ${status}. Its log may say why.`);
}

export class Collection {
  documents = new Map(); // each document's summary, by name
  skipped = new Map(); // why each file was not read, by name
  #files = new Map(); // what this tab sent, to send again if the server forgets it
  #id = sessionStorage.getItem("collection");
  #opening = null;

  // Takes up the tab's collection after a reload, or else starts one. Callers share one attempt.
  open(signal) {
    this.#opening ??= this.#open(signal).finally(() => { this.#opening = null; });
    return this.#opening;
  }

  async #open(signal) {
    let contents = await request("GET", this.#url(), { signal }).catch((error) => {
      if (error.status !== 404) throw error;
    });
    const wanted = this.#id && this.documents.size ? new Set(this.documents.keys()) : null;
    contents ??= await request("POST", "collections", { signal });
    const isNew = contents.id !== this.#id;
    this.#id = contents.id;
    sessionStorage.setItem("collection", this.#id);
    this.documents = new Map(contents.documents.map((summary) => [summary.name, summary]));
    for (const { name, reason } of contents.skipped) this.skipped.set(name, reason);
    if (isNew && wanted) await this.#restore(wanted);
  }

  // Makes a new collection hold what the forgotten one held, and names what is lost.
  async #restore(wanted) {
    for (const name of this.documents.keys()) {
      if (wanted.has(name)) continue;
      await request("DELETE", this.#url(name));
      this.documents.delete(name);
    }
    for (const name of wanted) {
      if (this.#files.has(name)) await this.#send(name, this.#files.get(name)).catch(() => {});
      if (!this.documents.has(name)) this.skipped.set(name, "the server no longer has it; open it again");
    }
  }

  #url(name) {
    const collection = `collections/${this.#id ?? "none"}`;
    return name === undefined ? collection : `${collection}/documents/${encodeURIComponent(name)}`;
  }

  // The server forgets a collection when it restarts, or after hours without use.
  async #retried(action) {
    try {
      return await action();
    } catch (error) {
      if (error.status !== 404) throw error;
      await this.open();
      return action();
    }
  }

  async #send(name, file, signal) {
    this.documents.set(name, await request("PUT", this.#url(name), { body: file, signal }));
    this.#files.set(name, file);
    this.skipped.delete(name);
  }

  add(name, file, signal) {
    return this.#retried(() => this.#send(name, file, signal));
  }

  async remove(name) {
    await this.#retried(() => this.documents.has(name) && request("DELETE", this.#url(name)));
    this.documents.delete(name);
    this.#files.delete(name);
  }

  async clear() {
    this.documents.clear();
    this.#files.clear();
    await this.#retried(() => request("DELETE", `${this.#url()}/documents`));
    this.documents.clear();
    this.skipped.clear();
  }

  read(name, start, length, signal) {
    return this.#retried(() => request("GET", `${this.#url(name)}?start=${start}&length=${length}`, { signal }));
  }

  ask(query, signal) {
    const headers = { "Content-Type": "application/json" };
    return this.#retried(() => {
      const body = JSON.stringify({ ...query, collection: this.#id ?? "none" });
      return request("POST", "answer", { headers, body, signal });
    });
  }
}
