import type { GoppiOptions } from "../index.ts";
import { identity } from "./identity.ts";
import { notifications } from "./notifications.ts";
import { draftGet } from "./tools/draft-get.ts";
import { draftSave } from "./tools/draft-save.ts";
import { groupList } from "./tools/group-list.ts";
import { identityGet } from "./tools/identity-get.ts";
import { meetingArchive } from "./tools/meeting-archive.ts";
import { meetingCreate } from "./tools/meeting-create.ts";
import { meetingDelete } from "./tools/meeting-delete.ts";
import { meetingExport } from "./tools/meeting-export.ts";
import { meetingGet } from "./tools/meeting-get.ts";
import { meetingList } from "./tools/meeting-list.ts";
import { meetingSummaryRequest } from "./tools/meeting-summary-request.ts";
import { meetingTransfer } from "./tools/meeting-transfer.ts";
import { meetingUpdate } from "./tools/meeting-update.ts";
import { memberSetRole } from "./tools/member-set-role.ts";
import { minutesPublish } from "./tools/minutes-publish.ts";
import { minutesSend } from "./tools/minutes-send.ts";

export const options: GoppiOptions = {
  name: "Meetings",
  identity,
  notifications,
  scopes: {
    "meetings:read": "See and export your meetings and drafts",
    "meetings:write": "Create, edit, archive and transfer meetings",
    "minutes:share": "Publish and mail minutes",
    "meetings:delete": "Delete meetings",
    "members:manage": "Change members' roles",
  },
  tools: [
    identityGet,
    groupList,
    meetingList,
    meetingGet,
    meetingExport,
    meetingCreate,
    meetingUpdate,
    draftSave,
    draftGet,
    meetingSummaryRequest,
    meetingArchive,
    meetingTransfer,
    memberSetRole,
    minutesPublish,
    minutesSend,
    meetingDelete,
  ],
};
