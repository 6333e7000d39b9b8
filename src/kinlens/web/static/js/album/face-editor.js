// Screen on which a missed face is drawn.
import { getJson } from "../api.js";
import { h } from "../dom.js";
import { createButton } from "../widgets.js";
import { applyEdit, getPhotoHash } from "./common.js";
import { RegionEditor } from "./region-editor.js";

export async function renderScreen(_summary, id) {
  const photo = await getJson(`album/photos/${Number(id)}`);
  const saveButton = createButton("Add this face", saveFace, { variant: "primary", iconName: "check", "aria-disabled": true });
  const editor = new RegionEditor(photo, { isSingleBox: true, fixedBoxes: photo.faces.map(({ box }) => box), onChange: () => (saveButton.ariaDisabled = "false") });

  function saveFace() {
    const [first, second] = editor.regions[0];
    const box = [Math.min, Math.max].flatMap((select) => [0, 1].map((axis) => select(first[axis], second[axis])));
    return applyEdit("draw-face", { photo: photo.id, box }, null, () => getPhotoHash(photo.id));
  }

  return editor.renderLayout(getPhotoHash(photo.id), "Add a face that was missed", "Drag a box around it, from the forehead to the chin. Dashed boxes are in the album already.",
    h("div.row", saveButton, createButton("Insert a box", () => editor.addBox())));
}
