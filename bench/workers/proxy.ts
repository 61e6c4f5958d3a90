// The least that any Worker in front of an upstream can cost: it hands each request on, unread.

export default {
  fetch: (request, { UPSTREAM }) => fetch(UPSTREAM, request),
} satisfies ExportedHandler<{ UPSTREAM: string }>;
