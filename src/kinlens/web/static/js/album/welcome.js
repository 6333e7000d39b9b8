// First screen: create an album, or open one.
import { postRequest, serverConfig, setCurrentAlbum } from "../api.js";
import { h, ignoreWhilePending, replaceChildren } from "../dom.js";
import { createIcon } from "../icons.js";
import { createButton, createField, renderError } from "../widgets.js";
import { chooseAlbumFile, chooseDirectory, listDirectory } from "./directory-chooser.js";

export async function renderWelcomeScreen() {
  const listing = await listDirectory("").catch(() => listDirectory("~"));
  let directory = listing.path;
  const nameInput = h("input", { type: "text", value: "Family", required: true, maxlength: 100, autocomplete: "off" });
  const [directoryLabel, errorContainer] = [h("span.path", directory), h("div")];

  const createAlbum = ignoreWhilePending(() => postRequest("albums/create", { directory, name: nameInput.value })
    .then(showAlbum, (error) => replaceChildren(errorContainer, renderError(error))));
  const openAlbum = async (path) => path && showAlbum(await postRequest("albums/open", { path }));
  async function changeDirectory() {
    directory = (await chooseDirectory("Where to store the album", directory, "Store it here")) ?? directory;
    directoryLabel.textContent = directory;
  }

  return h("div.start",
    h("div.introduction", h("h1", "Put names to your family photos"),
      h("p.about", "kinlens groups the faces in your photos and, with your family tree, suggests who the unknown ones are. Your photos are never changed."),
      serverConfig.album && h("a", { href: "#album" }, `Back to ${serverConfig.album.name}`)),
    h("form.card", { onsubmit: (event) => (event.preventDefault(), createAlbum()) },
      createIcon("plus"), h("h2", "Start a new album"), h("p.soft", "An album is one file that holds your names, dates and tree."),
      createField("Name of the album", nameInput),
      h("p.soft", "Stored in ", directoryLabel, " ", createButton("Change", changeDirectory, { variant: "link" })),
      errorContainer, h("button.primary", "Create album")),
    h("section.card", createIcon("album"), h("h2", "Open an album"),
      h("p.soft", listing.albums.length ? `In ${listing.path}:` : "Continue with an album that you made earlier."),
      h("div.entries", listing.albums.map(({ name, path }) => createButton(name, () => openAlbum(path), { iconName: "album" }))),
      createButton("Browse…", async () => openAlbum(await chooseAlbumFile(directory)), { iconName: "directory" })),
    h("p.hint", h("span", "Only two photos? ", h("a", { href: "#compare" }, "See whether they look related"), ".")));
}

function showAlbum(album) {
  history.replaceState(null, "", "#album");
  setCurrentAlbum(album);
}
