import type { JSX } from "hono/jsx/jsx-runtime";
import type { Failure } from "../index.ts";
import type { Meeting } from "./schema.ts";

/** What a person typed into the meeting form. */
export interface Edit {
  title: string;
  notes?: string;
  revision?: number;
}

function pathOf(id: string): string {
  return `/meetings/${encodeURIComponent(id)}`;
}

export function Problem({ failure }: { failure: Failure }): JSX.Element {
  return (
    <p class="note" role="alert">
      {failure.message} <a href="/">Back to the meetings</a>
    </p>
  );
}

interface ListProps {
  meetings: Pick<Meeting, "id" | "title" | "createdAt" | "sensitivity">[];
  query?: string;
  nextCursor?: string;
}

export function MeetingList({ meetings, query = "", nextCursor }: ListProps): JSX.Element {
  return (
    <section>
      <h1>Meetings</h1>
      <form method="get" action="/" class="actions search">
        <input type="search" name="query" value={query} maxlength={200} aria-label="Words to search for" />
        <button type="submit">Search</button>
        <a class="button primary" href="/meetings/new">
          New meeting
        </a>
      </form>
      {meetings.length === 0 && <p class="soft">No meetings found.</p>}
      <ul class="rows">
        {meetings.map(({ id, title, createdAt, sensitivity }) => (
          <li>
            <span>
              <a href={pathOf(id)}>{title}</a>
              <small>
                {createdAt.slice(0, 10)} · {sensitivity.toLowerCase()}
              </small>
            </span>
          </li>
        ))}
      </ul>
      {nextCursor && (
        <p>
          <a href={`/?${new URLSearchParams({ query, cursor: nextCursor })}`}>Older meetings</a>
        </p>
      )}
    </section>
  );
}

export function MeetingForm({ id, edit }: { id?: string; edit: Edit }): JSX.Element {
  return (
    <section>
      <h1>{id ? "Edit the meeting" : "New meeting"}</h1>
      <form method="post" action={pathOf(id ?? "new")}>
        {/* A double click then saves once. */}
        <input type="hidden" name="key" value={crypto.randomUUID()} />
        <input type="hidden" name="revision" value={edit.revision} />
        <label>
          Title <input name="title" value={edit.title} maxlength={200} required />
        </label>
        <label>
          Notes
          {/* HTML drops a textarea's first line end, so there is one to spare. */}
          <textarea name="notes" rows={10}>{`\n${edit.notes ?? ""}`}</textarea>
        </label>
        <div class="actions">
          <button type="submit" class="primary">
            Save
          </button>
          <a class="button" href="/">
            Cancel
          </a>
          {id && (
            <a class="button" href={`${pathOf(id)}/delete`}>
              Delete…
            </a>
          )}
        </div>
      </form>
    </section>
  );
}

export function ConfirmDelete({ id, title }: Pick<Meeting, "id" | "title">): JSX.Element {
  return (
    <section>
      <h1>Delete “{title}”?</h1>
      <p>Its notes and history go with it. This can't be undone.</p>
      <form method="post" action={`${pathOf(id)}/delete`} class="actions">
        <button type="submit" class="primary danger">
          Delete for good
        </button>
        <a class="button" href={pathOf(id)}>
          Keep it
        </a>
      </form>
    </section>
  );
}
