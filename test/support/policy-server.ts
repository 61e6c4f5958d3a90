import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const say = (answer) => (response) => response.end(JSON.stringify(answer));

/** How an outside policy engine may behave, by path. */
const BEHAVIOURS = {
  "/allows": say({ effect: "ALLOW" }),
  "/denies": (response, { action }) => say({ effect: "DENY", message: `No ${action.tool} today.` })(response),
  "/asks": say({ effect: "REQUIRE_CONFIRMATION", mask: ["notes"] }),
  "/hangs": () => {},
  "/hangs-midway": (response) => response.write('{"effect":'),
  "/hangs-up": (response) => response.destroy(),
  "/html": (response) => response.writeHead(502).end("<h1>Bad gateway</h1>"),
  "/true": say(true),
  "/empty": say({}),
  "/unknown-effect": say({ effect: "PERMIT" }),
  "/unknown-obligation": say({ effect: "ALLOW", watermark: true }),
};

/** Runs in Node for the whole test run. Tests get its origin from `inject("policyServer")`. */
export default async function start(project) {
  const server = createServer(async (request, response) => BEHAVIOURS[request.url](response, await json(request)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  project.provide("policyServer", `http://127.0.0.1:${server.address().port}`);
  return () => server.close().closeAllConnections();
}
