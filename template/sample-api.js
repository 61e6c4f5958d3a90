// A stand-in for your REST API, for `npm test`, and for `npm start` until you set API_URL. It is never deployed.
import { once } from "node:events";
import { createServer } from "node:http";

const NOTES = [
  { id: "n1", tenantId: "acme", title: "Launch plan", version: 1 },
  { id: "n2", tenantId: "acme", title: "Old shopping list", version: 1 },
  { id: "n3", tenantId: "globex", title: "Globex's budget", version: 1 },
];

export default async function startSampleApi() {
  let notes = NOTES;
  const keys = { API_READ_KEY: crypto.randomUUID(), API_WRITE_KEY: crypto.randomUUID() };

  function answer({ method, url, headers }) {
    const key = method === "GET" ? keys.API_READ_KEY : keys.API_WRITE_KEY;
    if (headers.authorization !== `Bearer ${key}`) return [401];
    const theirs = notes.filter(({ tenantId }) => tenantId === headers["x-tenant-id"]);
    if (method === "GET" && url === "/notes") return [200, theirs];
    const note = theirs.find(({ id }) => url === `/notes/${id}`);
    if (!note) return [404];
    const etag = `"${note.version}"`;
    if (method === "GET") return [200, note, { ETag: etag }];
    if (method !== "DELETE") return [405];
    if (headers["if-match"] !== etag) return [412];
    notes = notes.filter((other) => other !== note);
    return [204];
  }

  const server = createServer((request, response) => {
    const [status, body, headers] = answer(request);
    response.writeHead(status, { "Content-Type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    vars: { API_URL: `http://127.0.0.1:${server.address().port}`, ...keys },
    snapshot: () => notes,
    reset() {
      notes = NOTES;
    },
  };
}
