// Runs before anything is installed, and on Node 20: plain JavaScript and built-in modules only.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const LOCK = ".wrangler/install.pid";

function packagesIn(lockfile) {
  try {
    return JSON.parse(readFileSync(lockfile, "utf8")).packages;
  } catch {
    return undefined;
  }
}

/** npm lists what it has installed in a lockfile of its own. Optional packages may be for other platforms. */
function isInstalled() {
  const wanted = packagesIn("package-lock.json");
  const present = packagesIn("node_modules/.package-lock.json");
  // `--ignore-scripts` leaves out the Node binary that the other scripts need.
  if (!wanted || !present || !existsSync("node_modules/.bin/node")) return false;
  return Object.entries(wanted).every(([path, { version, integrity, optional }]) => {
    const found = present[path];
    if (!found) return path === "" || optional;
    return found.version === version && found.integrity === integrity && existsSync(path);
  });
}

function lockIsStale() {
  try {
    process.kill(Number(readFileSync(LOCK, "utf8")), 0);
    return false;
  } catch (error) {
    return error.code === "ESRCH";
  }
}

/** `npm ci` begins by deleting node_modules, so two at once would wreck each other. */
async function takeLock() {
  mkdirSync(".wrangler", { recursive: true });
  for (let tries = 0; ; tries++) {
    try {
      writeFileSync(LOCK, String(process.pid), { flag: "wx" });
      return process.once("exit", () => rmSync(LOCK, { force: true }));
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    }
    if (lockIsStale()) rmSync(LOCK, { force: true });
    else if (tries === 0) console.error(`Waiting for another install. If there is none, delete ${LOCK}.`);
    await sleep(250);
  }
}

function install() {
  console.error("Installing dependencies with npm ci…");
  // Standard output belongs to the script that follows, which may print JSON.
  const { status } = spawnSync("npm ci --include=dev --no-audit --no-fund --no-update-notifier --loglevel=error", {
    shell: true,
    stdio: ["ignore", process.stderr, process.stderr],
  });
  if (status === 0 && isInstalled()) return;
  console.error(status === 0 ? "The install is incomplete. Is npm's ignore-scripts set?" : "npm ci failed.");
  process.exitCode = 1;
}

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
if (!isInstalled()) {
  await takeLock();
  if (!isInstalled()) install();
}
