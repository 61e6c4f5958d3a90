import { sha256 } from "../index.ts";

const SENTENCES = 3;
const MAX_CHARACTERS = 2000;

export function notesHash(notes: string): string {
  return sha256(notes);
}

function wordsOf(text: string): string[] {
  // Short Latin words are mostly articles and prepositions.
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => !/^[a-z]{1,3}$/.test(word));
}

/** An extractive summary: the sentences whose words recur the most, in their own order. No model is involved. */
export function summarise(notes: string): string {
  // Made here, because the first Intl object of an isolate takes as long as a tenth of its start-up.
  const sentences = new Intl.Segmenter(undefined, { granularity: "sentence" });
  const all = [...sentences.segment(notes)].map(({ segment }) => segment.trim()).filter(Boolean);
  const uses = Map.groupBy(wordsOf(notes), (word) => word);
  const scored = all.map((text, position) => {
    const words = wordsOf(text);
    const total = words.reduce((sum, word) => sum + (uses.get(word)?.length ?? 0), 0);
    return { text, position, score: total / Math.sqrt(words.length + 1) };
  });
  const best = scored
    .sort((a, b) => b.score - a.score)
    .slice(0, SENTENCES)
    .sort((a, b) => a.position - b.position);
  const summary = best.map(({ text }) => text).join(" ");
  return summary.length > MAX_CHARACTERS ? `${summary.slice(0, MAX_CHARACTERS).toWellFormed()}…` : summary;
}
