// Writing the matches, the marks or a project's table to a file.

import { post, resultOf } from "../server/api.js";
import { settled } from "../server/outbox.js";
import { reworded } from "../server/wording.js";
import { form } from "../ui/dialogs.js";
import { check, field, h, html, select, submit } from "../ui/dom.js";
import { download } from "../ui/download.js";
import { count, date, sentence } from "../ui/format.js";
import { useState } from "../ui/hooks.js";

/** @import { Job, Schemas } from "../server/types.js" */
/** @import { Session } from "../search/session.js" */

/** @typedef {NonNullable<Schemas["NewExport"]["format"]>} Format */
/** @typedef {NonNullable<Schemas["NewExport"]["include"]>[number]} Extra */
/** @typedef {Pick<Schemas["NewExport"], "format" | "include" | "merge" | "base_url">} Options */

/** @type {Record<Format, string>} */
const FORMATS = {
  csv: "CSV",
  jsonl: "JSON Lines",
  parquet: "Parquet",
  coco: "COCO, for pictures",
  raven: "Raven, for sound",
  label_studio: "Label Studio",
};
/** @type {Format[]} */
const TABLES = ["csv", "jsonl", "parquet"];
/** @type {Record<Extra, string>} */
const EXTRAS = {
  links: "Links to the files",
  ends: "The times at which parts end",
  regions: "Regions",
  authors: "Who marked each item",
  vectors: "Vectors",
};

/** @param {Schemas["ExportResult"]} result */
function outcome({ url, rows, left_out, note, warnings, links_expire_at }) {
  const sentences = [
    `Exported ${count(rows, "row")}.`,
    left_out > 0 && `Left out ${count(left_out, "row")}.`,
    note && sentence(note),
    ...warnings.map(reworded),
    links_expire_at && `Its links work until ${date(links_expire_at)}.`,
  ];
  return html`${sentences.filter(Boolean).join(" ")} <a href=${url} download="">Download again</a>`;
}

/**
 * @typedef {object} Props
 * @property {{all?: string, labels: string}} contents What to call the whole result, and the labels.
 * @property {(onlyLabels: boolean, options: Options) => Promise<Job<Schemas["ExportResult"]>>} start
 */

/** @param {Props} props */
function ExportForm({ contents, start }) {
  const [content, setContent] = useState(
    /** @type {"all" | "labels"} */ (contents.all ? "all" : "labels"),
  );
  const [format, setFormat] = useState(/** @type {Format} */ ("csv"));
  const [extras, setExtras] = useState(/** @type {Extra[]} */ ([]));
  const [merge, setMerge] = useState(false);
  const [result, setResult] = useState(/** @type {Schemas["ExportResult"] | null} */ (null));
  const isTable = TABLES.includes(format);
  const run = async () => {
    setResult(null);
    const options = { format, merge, include: isTable ? extras : [], base_url: location.origin };
    await settled();
    const written = await resultOf(await start(content === "labels", options));
    download(written.url);
    setResult(written);
  };
  const columns = /** @type {Extra[]} */ (Object.keys(EXTRAS)).map((extra) =>
    check(EXTRAS[extra], extras.includes(extra), (isOn) =>
      setExtras(isOn ? [...extras, extra] : extras.filter((each) => each !== extra)),
    ),
  );
  const fields = html`
    <div class="row fields">
      ${field("What", select(contents, content, setContent))}
      ${field("Format", select(FORMATS, format, setFormat))}
      ${submit("Export")}
    </div>
    <details>
      <summary>More options</summary>
      <div class="stack">
        ${check("Join neighbouring parts into events", merge, setMerge)}${isTable && columns}
      </div>
    </details>
    <p class="note" role="status">${result && outcome(result)}</p>`;
  return html`<section><h2>Export</h2>${form(run, fields)}</section>`;
}

/** @param {{session: Session, recall: number | null}} props */
export const SessionExport = ({ session, recall }) =>
  h(ExportForm, {
    contents: {
      ...(session.knowsAMatch && { all: "The matches" }),
      labels: session.stored.shared ? "Only the marks" : "Only my marks",
    },
    start: (onlyLabels, options) =>
      post("/sessions/{session}/exports", {
        path: session.path,
        body: onlyLabels ? { ...options, content: "labels" } : { ...options, recall },
      }),
  });

/** @param {{project: string}} props */
export const ProjectExport = ({ project }) =>
  h(ExportForm, {
    contents: { all: "Every item, with its class", labels: "Only the answers" },
    start: (onlyLabels, options) =>
      post("/projects/{project}/exports", {
        path: { project },
        body: { ...options, content: onlyLabels ? "labels" : "items" },
      }),
  });
