import { buildSchemas, stockWorker } from "./stock-server.ts";

export default stockWorker(buildSchemas);
