// usage: node build.mjs SOURCES OUTPUT.c, in the folder where the packages are installed.
//
// The viewer is one page with its script and styles inside, so it works under any path, and as a saved report.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const [sources = "", output = ""] = process.argv.slice(2);

function bundle(entry: string): string {
  const result = buildSync({
    entryPoints: [join(sources, entry)],
    nodePaths: [resolve("node_modules")],
    target: ["chrome100", "firefox100", "safari16"],
    bundle: true,
    minify: true,
    charset: "utf8",
    write: false,
  });
  return result.outputFiles.map((file) => file.text).join("");
}

function page(): string {
  const script = bundle("main.tsx");
  const parts: Record<string, string> = {
    SCRIPT: script,
    HASH: createHash("sha256").update(script).digest("base64"),
    STYLE: bundle("styles/all.css"),
  };
  return readFileSync(join(sources, "page.html"), "utf8").replace(/%(\w+)%/g, (_, name: string) => parts[name] ?? "");
}

function packedFile(name: string, text: string): string {
  const gzip = gzipSync(text, { level: 9 });
  const lines = gzip
    .toString("hex")
    .replace(/../g, "\\x$&")
    .replace(/.{1,4000}/g, '"$&"\n');
  return `const PackedFile ${name} = {\n${lines}, ${gzip.length}, ${Buffer.byteLength(text)}};\n`;
}

const files = packedFile("viewer_page", page()) + packedFile("viewer_graphviz", bundle("graphviz.ts"));
writeFileSync(output, `#include "export/viewer/viewer.h"\n${files}`);
