export const callBody = (name, args = {}) =>
  JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });

/** Posts what no well-behaved client would, as a 2025 request. `message` is the JSON-RPC reply, if there is one. */
export async function postMcp(client, token, body = callBody("identity_get"), { origin, headers } = {}) {
  const response = await client.fetch(`${origin}/mcp`, {
    method: "POST",
    body,
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...(token && { authorization: `Bearer ${token}` }),
      ...headers,
    },
  });
  const text = await response.text();
  const json = /^(?:data: )?(\{.*\})$/m.exec(text)?.[1];
  const message = json && JSON.parse(json);
  const code = message?.result?._meta?.["goppi/outcome"]?.code;
  return { status: response.status, headers: response.headers, text, message, code };
}
