/**
 * Whether a browser says that another site made this request. Every current browser sends one of these two headers
 * with a POST, and a page can forge neither.
 */
export function isCrossOrigin(request: Request): boolean {
  const site = request.headers.get("sec-fetch-site");
  const origin = request.headers.get("origin");
  if (site !== null && site !== "same-origin" && site !== "none") return true;
  return origin !== null && origin !== new URL(request.url).origin;
}
