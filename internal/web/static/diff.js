// Showing patches and commands.
import { h } from "./dom.js";
import { visible } from "./format.js";

const kinds = { "+": "added", "-": "removed", "@": "hunk" };
// Lines past this many are shown without colour, which costs an element each.
const colouredLines = 5000;

export const plain = (text) => h("pre", {}, visible(text));

export function diffOf(patch) {
  const lines = visible(patch.replaceAll("\r\n", "␍\n")).replace(/\n$/, "").split("\n");
  const isHeader = (i) => lines[i]?.startsWith("--- ") && lines[i + 1]?.startsWith("+++ ");
  const kindOf = (i) => (isHeader(i) || isHeader(i - 1) ? "hunk" : (kinds[lines[i][0]] ?? "same"));
  return h("pre.diff", {},
    lines.slice(0, colouredLines).map((line, i) => h(`span.${kindOf(i)}`, {}, `${line}\n`)),
    lines.slice(colouredLines).join("\n"));
}

// For a patch of one file whose name is shown already.
export const withoutNames = (patch) => patch.replace(/^--- .*\n\+\+\+ .*\n/, "");

// Counts the lines that a patch adds and removes.
export function statsOf(patch) {
  const hunks = patch.replace(/^--- .*\n\+\+\+ .*$/gm, "");
  const lines = (pattern) => hunks.match(pattern)?.length ?? 0;
  return h("span.stats", {}, h("span.good", {}, `+${lines(/^\+/gm)}`), h("span.bad", {}, `−${lines(/^-/gm)}`));
}

export function previewOf(tool, preview) {
  const edits = tool === "apply_patch" || (tool === "str_replace_editor" && /^@@/m.test(preview));
  return edits ? diffOf(preview) : plain(preview);
}
