// Screen on which a scan's split into prints is corrected.
import { getJson } from "../api.js";
import { formatCount, h, replaceChildrenKeepingFocus } from "../dom.js";
import { createButton } from "../widgets.js";
import { applyEdit, getScreenState } from "./common.js";
import { RegionEditor } from "./region-editor.js";

export async function renderScreen(_summary, id) {
  const { scan, prints } = await getJson(`album/photos/${Number(id)}/scan`);
  const { listHash = "#album/photos" } = getScreenState("photos");
  const controls = h("div.print-controls");
  const editor = new RegionEditor(scan, { onChange: renderControls });
  const savePrints = (regions) => applyEdit("prints", { photo: scan.id, prints: regions }, null, () => listHash);

  function renderControls() {
    const { regions } = editor;
    replaceChildrenKeepingFocus(controls,
      h("div.row", regions.map((_, index) => createButton(`Print ${index + 1}`, () => editor.setRegions(regions.toSpliced(index, 1)),
        { variant: "chip", iconName: "close", "aria-label": `Remove print ${index + 1}` })),
      createButton("Insert an outline", () => editor.addBox(), { variant: "chip", iconName: "plus" })),
      createButton(regions.length ? `Save ${formatCount(regions.length, "print")}` : "Save as one photo", () => savePrints(regions), { variant: "primary", iconName: "check" }),
      h("div.row.toggles", regions.length > 0 && createButton("Do not split", () => savePrints([])), createButton("Split automatically", () => savePrints(null))));
  }

  editor.setRegions(prints);
  return editor.renderLayout(listHash, "Outline each print", "Drag a corner to move it. Drag anywhere else to outline another print.",
    controls, h("p.soft", "Each print has its own date and rotation. Faces keep their names, and the file is not changed."));
}
