// node install-frameworks.mjs FOLDER PACKAGE@VERSION...: installs agent frameworks without the dependencies that they
// load only on request, such as vendors' clients of models. Those are most of the download.

import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";

const UNUSED = /^@ai-sdk\/(?!provider)|ai(-sdk)?-provider|^@a2a-js\/|^(chat|execa|hono.*|posthog-node)$/;
const [folder, ...packages] = process.argv.slice(2);
const run = async (program, ...words) => (await promisify(execFile)(program, words, { cwd: folder })).stdout;
const npm = (...words) => run("npm", ...words, "--loglevel", "error", "--no-update-notifier", "--ignore-scripts");

mkdirSync(folder, { recursive: true });
const dependencies = { ai: "6" }; // VoltAgent's peer
writeFileSync(`${folder}/package.json`, "{}");
const archives = await Promise.all(packages.map(async (name) => (await npm("pack", name)).trim()));
const names = [];
for (const archive of archives) {
  const manifest = JSON.parse(await run("tar", "-xzOf", archive, "package/package.json"));
  names.push(manifest.name);
  for (const [name, range] of Object.entries(manifest.dependencies)) {
    if (!UNUSED.test(name)) dependencies[name] = range;
  }
}
writeFileSync(`${folder}/package.json`, JSON.stringify({ dependencies }));
await npm("install", "--legacy-peer-deps", "--no-audit", "--no-fund");
for (const [number, name] of names.entries()) {
  mkdirSync(`${folder}/node_modules/${name}`, { recursive: true });
  await run("tar", "-xzf", archives[number], "-C", `node_modules/${name}`, "--strip-components=1", "--exclude=*.map");
}
