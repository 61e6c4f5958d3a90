import { seeded } from "./random.ts";

export const TENANTS = ["north", "south", "east", "west"];
export const ROLES = ["owner", "manager"];
export const CONNECTIONS_PER_USER = 2;

/** Each task has a meeting to itself, so that every changed row can be put down to one task. */
const TOOLS = {
  meeting_get: { weight: 2, args: ({ id }) => ({ meetingId: id }) },
  meeting_create: { weight: 5, args: ({ id }) => ({ title: id }) },
  meeting_update: { weight: 5, args: ({ id }) => ({ meetingId: id, notes: "Edited." }) },
  meeting_summary_request: { weight: 2, args: ({ id }) => ({ meetingId: id }) },
  meeting_transfer: { weight: 1, args: ({ id, tenant }) => ({ meetingId: id, targetGroupId: `${tenant}-partners` }) },
  meeting_delete: { weight: 2, args: ({ id }) => ({ meetingId: id }) },
};
const WEIGHTED = Object.entries(TOOLS).flatMap(([tool, { weight }]) => Array(weight).fill(tool));

/** What the users will try. `home` is the tenant that holds the task's meeting, which is not always the caller's. */
export function planTasks(seed, count) {
  const random = seeded(`${seed}/plan`);
  const pick = (list) => list[Math.floor(random() * list.length)];
  return Array.from({ length: count }, (_, index) => {
    const [id, tool, tenant] = [`task-${index}`, pick(WEIGHTED), pick(TENANTS)];
    const foreign = tool !== "meeting_create" && random() < 0.05;
    const key = tool !== "meeting_get" && random() < 0.5 && { idempotencyKey: id };
    const wish = random();
    return {
      id,
      tool,
      tenant,
      home: foreign ? pick(TENANTS.filter((other) => other !== tenant)) : tenant,
      user: `${pick(ROLES)}@${tenant}.test`,
      args: { ...TOOLS[tool].args({ id, tenant }), ...key },
      copies: pick([1, 1, 2, 3]),
      retries: pick([0, 1, 3]),
      button: wish < 0.8 ? "Approve" : wish < 0.97 ? "Reject" : undefined,
      /** The code of each answer, or LOST where none arrived. */
      answers: [],
      /** Whether the person pressed Approve, whatever they heard back. */
      approved: false,
    };
  });
}
