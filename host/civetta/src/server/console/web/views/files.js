// What sessions were given and have downloaded.

import { call, multipart, path, send } from "../api.js";
import { h, saveAs } from "../dom.js";
import { ask, destroyer, field } from "../forms.js";
import { button, card, empty, page, pager, show, table, when } from "../widgets.js";
import { size } from "../words.js";
import { sessionsOnPage } from "./sessions.js";

/** @typedef {{id: string, session_id: string, filename: string, size: number, created_at: string, source: string}} FileInfo */

/** @param {string} session */
const filesOf = async (session) =>
  /** @type {{files: FileInfo[]}} */ (await call("GET", path`sessions/${session}/files?limit=1000`)).files;

/**
 * @param {FileInfo[]} files
 * @param {() => unknown} refresh
 * @param {boolean} namesSessions
 */
function listing(files, refresh, namesSessions) {
  const rows = files.map((file) => {
    const route = path`sessions/${file.session_id}/files/${file.id}`;
    const download = async () => saveAs(file.filename, await (await send("GET", route)).blob());
    return [
      h("b", "", file.filename),
      ...(namesSessions ? [h("a", { href: `#/sessions/${file.session_id}` }, file.session_id.slice(0, 8))] : []),
      file.source === "user_upload" ? "Uploaded" : "Downloaded",
      size(file.size),
      when(file.created_at),
      [
        button("Download", download, { name: `Download ${file.filename}` }),
        destroyer("Delete", file.filename, "It cannot be brought back.", () => call("DELETE", route).then(refresh)),
      ],
    ];
  });
  if (rows.length > 0)
    return table(["Name", ...(namesSessions ? ["Session"] : []), "Source", "Size", "Added", ""], rows);
  return empty(
    "files",
    "No files",
    "What a session downloads is kept here. Upload a file in an open session's Files tab, and `upload_file` can give it to a page.",
  );
}

/** @param {Visit} visit */
export async function filesView({ path: [wanted], refresh }) {
  const number = Number(wanted) || 1;
  const sessions = await sessionsOnPage(number);
  const files = await Promise.all(sessions.items.map(({ session_id }) => filesOf(session_id)));
  const content = h("div", "card", listing(files.flat(), refresh, true), pager("#/files", number, sessions.has_next));
  return page(
    {
      title: "Files",
      lead: "Uploads and downloads of the latest sessions. They are kept as long as their session is.",
    },
    content,
  );
}

/**
 * @param {string} session
 * @param {boolean} isOpen
 * @param {AbortSignal} signal
 */
export async function sessionFiles(session, isOpen, signal) {
  const list = h("div");
  const refresh = () => show(list, load, signal);
  /** @returns {Promise<Child>} */
  const load = async () => listing(await filesOf(session), refresh, false);
  const upload = () =>
    ask("Upload a file", field({ name: "file", label: "File", type: "file", required: true }), "Upload", (_, data) =>
      call("POST", path`sessions/${session}/files`, multipart({ file: data.get("file") ?? "" })).then(refresh),
    );
  await refresh();
  return card("Files", isOpen && button("Upload", upload, { icon: "plus" }), list);
}
