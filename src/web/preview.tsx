import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Preview } from "../tool/define-tool.ts";
import { MINUTE } from "../tool/limits.ts";
import { reveal } from "../tool/text.ts";

/** Users' text: invisible characters are spelled out, and its direction can't spill into the words around it. */
export function Text({ children }: { children: string }): JSX.Element {
  return <bdi>{reveal(children)}</bdi>;
}

export function Fact({ label, children }: { label: string; children: Child }): JSX.Element {
  return (
    <div>
      <dt>
        <Text>{label}</Text>
      </dt>
      <dd>{children}</dd>
    </div>
  );
}

export function PreviewFacts({ preview }: { preview: Preview }): JSX.Element {
  return (
    <>
      {preview.changes?.map(({ label, before, after }) => (
        <Fact label={label}>
          <del>
            <Text>{before}</Text>
          </del>
          {" → "}
          <ins>
            <Text>{after}</Text>
          </ins>
        </Fact>
      ))}
      {preview.recipients && (
        <Fact label="Goes to">
          <Text>{preview.recipients.join("\n")}</Text>
        </Fact>
      )}
      {preview.facts?.map(({ label, value }) => (
        <Fact label={label}>
          <Text>{value}</Text>
        </Fact>
      ))}
      <Fact label="Can be undone">{preview.reversible ? "Yes" : <strong class="danger">No</strong>}</Fact>
    </>
  );
}

export function timeLeft(until: number): string {
  const minutes = Math.max(1, Math.round((until - Date.now()) / MINUTE));
  return minutes === 1 ? "1 minute" : `${minutes} minutes`;
}
