import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * An OTLP/HTTP receiver on loopback, with a mailbox at each path. POST delivers, GET lists what was delivered, and PUT
 * queues answers (`{ status, headers, body }`, or `"hang up"`). Tests get its origin from `inject("otlpReceiver")`.
 */
export default async function start(project) {
  const boxes = new Map();
  const server = createServer(async (request, response) => {
    const box = boxes.get(request.url) ?? { requests: [], answers: [] };
    boxes.set(request.url, box);
    if (request.method === "GET") return response.end(JSON.stringify(box.requests));
    const body = await json(request);
    if (request.method === "PUT") return response.end(String(box.answers.push(...body)));
    const answer = box.answers.shift() ?? { status: 200 };
    box.requests.push({ headers: request.headers, body, status: answer.status });
    if (answer === "hang up") return response.destroy();
    response.writeHead(answer.status, answer.headers).end(JSON.stringify(answer.body ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  project.provide("otlpReceiver", `http://127.0.0.1:${server.address().port}`);
  return () => server.close().closeAllConnections();
}
