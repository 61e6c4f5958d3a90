import type { GoppiOptions } from "../index.ts";
import { identity } from "./identity.ts";
import { groupList } from "./tools/group-list.ts";
import { identityGet } from "./tools/identity-get.ts";
import { meetingCreate } from "./tools/meeting-create.ts";
import { meetingDelete } from "./tools/meeting-delete.ts";
import { meetingGet } from "./tools/meeting-get.ts";
import { meetingList } from "./tools/meeting-list.ts";
import { meetingTransfer } from "./tools/meeting-transfer.ts";
import { meetingUpdate } from "./tools/meeting-update.ts";
import { memberSetRole } from "./tools/member-set-role.ts";

export const options: GoppiOptions = {
  name: "Meetings",
  identity,
  scopes: {
    "meetings:read": "See your meetings and groups",
    "meetings:write": "Create, edit and transfer meetings",
    "meetings:delete": "Delete meetings",
    "members:manage": "Change members' roles",
  },
  tools: [
    identityGet,
    groupList,
    meetingList,
    meetingGet,
    meetingCreate,
    meetingUpdate,
    meetingTransfer,
    meetingDelete,
    memberSetRole,
  ],
};
