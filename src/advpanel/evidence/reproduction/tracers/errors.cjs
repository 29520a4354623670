// Loaded by each Node process of a check, to note an uncaught error as a line of JSON.
const { appendFileSync } = require("fs");

Error.stackTraceLimit = 50;

function describe([, name, file, line]) {
  const path = file.startsWith("file://") ? decodeURIComponent(file.slice(7)) : file;
  const isCheck = /\[(eval|stdin)\d*\]$/.test(path);
  return { file: isCheck ? "<check>" : path, line: Number(line), function: name ?? "" };
}

process.on("uncaughtExceptionMonitor", (thrown) => {
  const places = String(thrown?.stack).matchAll(/^ +at (?:async )?(?:(.*?) \()?(.*):(\d+):\d+\)?$/gm);
  const error = {
    kinds: [String(thrown?.name ?? "thrown"), ...(thrown?.syscall ? ["OSError"] : [])],
    message: String(thrown?.message ?? thrown).slice(0, 500),
    frames: [...places].map(describe).reverse(),
  };
  appendFileSync(process.env.ADVPANEL_NOTES, JSON.stringify({ error }) + "\n");
});
