import { parse } from "node-html-parser";

/** Fields as a query or a form's body. An array repeats its name, and `undefined` leaves it out. */
export const encoded = (fields) =>
  new URLSearchParams(Object.entries(fields).flatMap(([name, all]) => [all ?? []].flat().map((one) => [name, one])));

/** A cookie jar that follows redirects within one origin and submits forms as a browser without JavaScript does. */
export class Browser {
  cookies = new Map();

  constructor(origin, fetch = globalThis.fetch) {
    this.origin = origin;
    this.fetch = (url, init) => fetch(url, init);
  }

  async open(path, init = {}) {
    const url = new URL(path, this.origin);
    const cookie = [...this.cookies].map(([name, value]) => `${name}=${value}`).join("; ");
    const response = await this.fetch(url, { ...init, redirect: "manual", headers: { cookie, ...init.headers } });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line);
      if (value) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
    const html = new TextDecoder().decode(await response.arrayBuffer());
    const location = response.headers.has("location") ? new URL(response.headers.get("location"), url) : undefined;
    if (location?.origin === this.origin) return this.open(location);
    const dom = parse(html);
    const text = dom.querySelector("main")?.text ?? html;
    return { url, status: response.status, headers: response.headers, location, html, dom, text };
  }

  post(path, fields, headers = {}) {
    return this.open(path, {
      method: "POST",
      body: encoded(fields),
      headers: { origin: this.origin, ...headers },
    });
  }

  /** Presses the button whose label starts with `label`. `changes` are typed over the form's own values. */
  press(page, label, changes = {}, headers = {}) {
    const { action, fields } = formOf(page, label);
    return this.post(action, { ...fields, ...changes }, headers);
  }

  async signIn(email) {
    await this.post("/dev/sign-in", { email, returnTo: "/goppi.css" });
    return this;
  }
}

/** What pressing a button would send. */
export function formOf(page, label) {
  const button = page.dom.querySelectorAll("button").find((candidate) => candidate.text.trim().startsWith(label));
  if (!button) throw new Error(`No "${label}" button on a page that says: ${page.text}`);
  return submissionOf(page, button);
}

export function submissionOf(page, button) {
  const form = button.closest("form");
  const fields = {};
  for (const control of [...form.querySelectorAll("input, textarea"), button]) {
    const name = control.getAttribute("name");
    const unticked = ["checkbox", "radio"].includes(control.getAttribute("type")) && !control.hasAttribute("checked");
    if (!name || unticked) continue;
    const value =
      control.tagName === "TEXTAREA" ? control.text.replace(/^\n/, "") : (control.getAttribute("value") ?? "");
    fields[name] = name in fields ? [fields[name], value].flat() : value;
  }
  return { action: new URL(form.getAttribute("action") ?? "", page.url), fields };
}
