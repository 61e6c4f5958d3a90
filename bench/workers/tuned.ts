import { buildSchemas, stockWorker } from "./stock-server.ts";

const schemas = buildSchemas();

export default stockWorker(() => schemas);
