// All that a conversation has changed, file by file.
import { diffOf, plain, statsOf, withoutNames } from "./diff.js";
import { $, fold, h, redraw } from "./dom.js";
import { plural, visible } from "./format.js";

const openFiles = 20;
const openBytes = 30000;
const noCheckpoints = "There are no checkpoints: it has not begun, is a delegate, or ran with run.checkpoints off.";

function file(patch, index) {
  const [heading] = patch.split("\n", 1);
  const name = heading.match(/^diff --git "?a\/(.*?)"? "?b\/\1"?$/)?.[1] ?? heading;
  const [head] = patch.split(/^(?:--- |GIT binary patch$)/m, 1);
  const notes = head.split("\n").slice(1).filter((line) => line && !line.startsWith("index "));
  const binary = patch.startsWith("GIT binary patch", head.length);
  const hunks = binary ? "" : patch.slice(head.length);
  return fold("details.card",
    [h("code.what", {}, visible(name)), h("span.remark", {}, notes.join(", ")), statsOf(hunks)],
    () => (hunks ? diffOf(withoutNames(hunks)) : plain(binary ? "A binary file." : "No lines changed.")),
    index < openFiles && hunks.length < openBytes);
}

function files(id, diff, truncated) {
  const pieces = diff.split(/(?<=\n)(?=diff --git )/);
  const gaps = pieces[0].startsWith("diff --git ") ? "" : pieces.shift();
  return [
    h("p.total", {}, h("b", {}, `${plural(pieces.length, "file")} changed`), statsOf(diff)),
    truncated && h("p.error", {}, `The rest is too long for this page; \`steady diff ${id}\` shows it all.`),
    gaps && plain(gaps),
    pieces.map(file),
    h("p.remark", {}, "Ignored files, .git and all outside the workspace are not covered."),
  ];
}

export function drawChanges(id, { diff, truncated, absent }) {
  redraw($("#changes"), [diff, absent], () =>
    h("div.column", {}, diff ? files(id, diff, truncated) : h("p.empty", {}, absent ? noCheckpoints : "No file has changed.")));
}
