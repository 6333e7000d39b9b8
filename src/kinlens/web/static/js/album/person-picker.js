// Dialog to select a person from the album or the tree, or to enter a new name.
import { getJson } from "../api.js";
import { openDialog } from "../dialogs.js";
import { createStaleResponseFilter, formatNumber, h, replaceChildren } from "../dom.js";
import { createIcon } from "../icons.js";
import { createField } from "../widgets.js";
import { formatLifespan, getDisplayName, renderThumbnail } from "./common.js";

/** `treeOnly` excludes new names and people outside the tree. For `renamedGroup`, another spelling of its name is a rename. */
export const pickPerson = (title, { text = "", treeOnly = false, description = "", renamedGroup = -1 } = {}) =>
  openDialog(title, (closeDialog) => {
    const keepLatest = createStaleResponseFilter();
    const input = h("input", { type: "text", value: text, autofocus: true, autocomplete: "off", maxlength: 300, oninput: searchPeople, onfocus: () => input.select() });
    const list = h("div.choices", { role: "group", "aria-label": "People", onkeydown: handleArrowKey });
    const renderOption = (person, thumbnail, name, details) =>
      h("button", { type: "button", onclick: () => closeDialog(person) }, thumbnail, h("span", h("b", name), h("small", details)));

    /** Returns the matching person if there is exactly one, otherwise null. */
    async function searchPeople() {
      const query = input.value.trim().replace(/\s+/g, " ");
      const response = await keepLatest(getJson("album/people", { text: query }));
      const people = response.people.filter((person) => person.relative || !treeOnly);
      const exactMatches = people.filter((person) => person.is_exact);
      const isRespelling = exactMatches.some((person) => person.group === renamedGroup && person.name !== query);
      const newPerson = query && !treeOnly && { name: query, isNew: people.length > 0 };
      const isNamesake = exactMatches.length > 0 && !isRespelling;
      const newOption = newPerson && renderOption(newPerson, h("span.portrait", createIcon("plus")), query,
        isRespelling ? "Use this spelling" : isNamesake ? "Another person with this name" : "Use this as a new name");
      replaceChildren(list,
        !isNamesake && newOption,
        people.map((person) => renderOption(person, renderThumbnail(person.cover), getDisplayName(person),
          [formatLifespan(person), person.relative ? "in the tree" : "named in the album"].filter(Boolean).join(" · "))),
        isNamesake && newOption,
        response.total > response.people.length && h("p.soft", `Type more of the name, or a year, to see the other ${formatNumber(response.total - response.people.length)}.`),
        treeOnly && !people.length && h("p.soft", "Nobody in the tree has such a name. Try the first name or the surname alone."));
      const matches = isRespelling ? [newPerson] : isNamesake ? exactMatches : [newPerson, ...people].filter(Boolean);
      return query && matches.length === 1 ? matches[0] : null;
    }

    function handleArrowKey(event) {
      const controls = [input, ...list.querySelectorAll("button")];
      const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!offset) return;
      event.preventDefault();
      controls[controls.indexOf(event.target) + offset]?.focus();
    }

    input.onkeydown = async (event) => {
      if (event.key !== "Enter" || event.isComposing) return handleArrowKey(event);
      event.preventDefault();
      const uniqueMatch = await searchPeople();
      if (uniqueMatch) closeDialog(uniqueMatch);
      else list.querySelector("button")?.focus();
    };
    searchPeople();
    return [description && h("p.soft", description), createField("Name", input), list];
  });
