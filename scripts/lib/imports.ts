import { parse } from "@babel/parser";

export interface Import {
  /** `undefined` when it is computed at run time. */
  specifier?: string;
  line: number;
}

const IMPORTING = new Set([
  "ImportDeclaration",
  "ExportNamedDeclaration",
  "ExportAllDeclaration",
  "ImportExpression",
  "TSImportType",
]);

interface Node {
  type?: string;
  source?: { value?: string } | null;
  loc?: { start: { line: number } };
}

function* importsUnder(value: unknown): Generator<Import> {
  if (typeof value !== "object" || value === null) return;
  const { type = "", source, loc }: Node = value;
  if (IMPORTING.has(type) && source) yield { specifier: source.value, line: loc?.start.line ?? 0 };
  for (const child of Object.values(value)) yield* importsUnder(child);
}

/** Every module that a TypeScript file names: imports, re-exports, `import()`, and those of types alone. */
export function importsOf(path: string, code: string): Import[] {
  const { program } = parse(code, {
    sourceType: "module",
    sourceFilename: path,
    createImportExpressions: true,
    plugins: path.endsWith("x") ? ["typescript", "jsx"] : ["typescript"],
  });
  return [...importsUnder(program)];
}
