import { plural } from "./common.ts";
import { catalogue } from "./index.ts";

export const activityWords = catalogue({
  title: { en: "What my agents did", ko: "내 에이전트의 활동" },
  agent: { en: "Agent", ko: "에이전트" },
  allAgents: { en: "All my agents", ko: "모든 에이전트" },
  show: { en: "Show", ko: "표시" },
  withoutReads: { en: "Changes and requests", ko: "변경과 요청" },
  withReads: { en: "Reads as well", ko: "읽기 포함" },
  filter: { en: "Filter", ko: "필터 적용" },
  nothingYet: {
    en: "Nothing here. A call takes a few seconds to appear.",
    ko: "기록이 없습니다. 호출이 표시되기까지 몇 초 걸립니다.",
  },
  byYou: { en: "By you", ko: "내가 직접" },
  undoFromHere: { en: "Undo from here…", ko: "여기부터 되돌리기…" },
  names: { en: "Names in this timeline", ko: "타임라인에 표시되는 이름" },
  namesWhy: {
    en: (days: number) =>
      `The names of what your agents worked on are shown only to you. They are kept apart from the log, for ${days} days.`,
    ko: (days) => `에이전트가 다룬 대상의 이름은 나에게만 보이며, 로그와 별도로 ${days}일 동안 보관됩니다.`,
  },
  erase: { en: "Erase the names", ko: "이름 지우기" },

  undoTitle: { en: "Undo what this agent did", ko: "이 에이전트의 작업 되돌리기" },
  undoWhy: {
    en: "Changes are undone in your name, newest first. Revoke the agent first if it is still at work.",
    ko: "최근 변경부터 내 이름으로 되돌립니다. 에이전트가 아직 작업 중이면 먼저 연결을 해제하세요.",
  },
  since: { en: "Since", ko: "시작 시각" },
  preview: { en: "Preview", ko: "미리 보기" },
  noChanges: {
    en: "It changed nothing in that time. A change takes a few seconds to appear here.",
    ko: "그동안 변경한 내용이 없습니다. 변경이 표시되기까지 몇 초 걸립니다.",
  },
  canBeUndone: { en: "Will be undone", ko: "되돌릴 변경" },
  cannotBeUndone: { en: "Will stay as it is", ko: "그대로 남는 변경" },
  undoCount: { en: (count: number) => `Undo ${plural(count, "change")}`, ko: (count) => `변경 ${count}건 되돌리기` },
  undoResult: { en: "What was undone", ko: "되돌리기 결과" },
  wasUndone: { en: "Undone", ko: "되돌림" },
  notUndone: { en: "Left as it was", ko: "그대로 둠" },
  onlySoMany: {
    en: (count: number) => `At most ${count} changes are undone at a time, and there may be earlier ones.`,
    ko: (count) => `한 번에 ${count}건까지 되돌릴 수 있으며, 더 이전의 변경이 있을 수 있습니다.`,
  },
  earlierChanges: { en: "Go on to those", ko: "이전 변경 보기" },
  noSuchAgent: { en: "That is not one of your agents.", ko: "내 에이전트가 아닙니다." },
  notATime: { en: "Write the time as 2030-01-31 18:00.", ko: "시각을 2030-01-31 18:00 형식으로 입력하세요." },
  fates: {
    en: {
      alreadyUndone: "It was undone before.",
      noEffect: "It changed nothing.",
      noUndo: "This kind of action can't be undone.",
      tooOld: "Changes can be undone for 24 hours.",
      changed: "The target has changed since, and undoing this could lose that change.",
      onlyLast: "With this tool, only the last change to a target can be undone safely.",
      gone: "The target is gone, or you can no longer see it.",
      refused: "Your rights, or the policy, don't allow it now.",
      notChosen: "The preview did not offer to undo it.",
      unknown: "The undo began, and its outcome is not known yet.",
      failed: "It could not be done just now. Try again.",
    },
    ko: {
      alreadyUndone: "이미 되돌렸습니다.",
      noEffect: "변경한 내용이 없습니다.",
      noUndo: "되돌릴 수 없는 종류의 작업입니다.",
      tooOld: "변경 후 24시간까지만 되돌릴 수 있습니다.",
      changed: "그 뒤에 대상이 변경되어, 되돌리면 그 변경을 잃을 수 있습니다.",
      onlyLast: "이 도구는 대상의 마지막 변경만 안전하게 되돌릴 수 있습니다.",
      gone: "대상이 없어졌거나 더 이상 볼 수 없습니다.",
      refused: "현재 권한이나 정책으로는 허용되지 않습니다.",
      notChosen: "미리 보기에서 되돌릴 대상이 아니었습니다.",
      unknown: "되돌리기를 시작했지만 아직 결과를 알 수 없습니다.",
      failed: "지금은 처리할 수 없습니다. 다시 시도하세요.",
    },
  },
});
