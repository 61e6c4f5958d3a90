export interface Row {
  id: string;
  tenantId: string;
  [field: string]: unknown;
}

export type Data = Record<"forms" | "responses" | "replies", Row[]>;

export const MEMBERSHIPS = [
  { userId: "u_owner", id: "acme", name: "Acme", roles: ["owner"] },
  { userId: "u_viewer", id: "acme", name: "Acme", roles: ["viewer"] },
  { userId: "u_globex", id: "globex", name: "Globex", roles: ["owner"] },
];

export function seed(): Data {
  const response = (id: string, tenantId: string, formId: string, text: string): Row => {
    return { id, tenantId, formId, email: `${id}@customer.test`, text, answered: false };
  };
  return {
    forms: [
      { id: "f1", tenantId: "acme", title: "Customer feedback", open: true },
      { id: "f2", tenantId: "acme", title: "Summer party", open: false },
      { id: "f3", tenantId: "globex", title: "Job applications", open: true },
    ],
    responses: [
      response("r1", "acme", "f1", "My parcel came a week late."),
      response("r2", "acme", "f1", "Do you ship to Iceland?"),
      response("r3", "globex", "f3", "I can start in March."),
    ],
    replies: [],
  };
}
