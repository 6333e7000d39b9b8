import { svg } from "./dom.js";

const ICON_PATHS = {
  compare: "M9 6a6 6 0 1 0 0 12A6 6 0 0 0 9 6M15 6a6 6 0 1 0 0 12 6 6 0 0 0 0-12",
  album: "M5 3h14v18H5zM12 7.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 17c1-3 7-3 8 0",
  landmarks: "M12 6a6 6 0 1 0 0 12 6 6 0 0 0 0-12M12 2v6M12 16v6M2 12h6M16 12h6",
  faces: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  pairs: "M2.5 6h8v12h-8zM13.5 6h8v12h-8zM10.5 12h3",
  skin: "M20 4l-9 7.5 1.5 1.5zM10 13c-5-1-2 5-6.5 6 5 2 9-1 7.5-5z",
  photo: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 8.5v.5",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4.5 20c1.5-7 13.5-7 15 0",
  tree: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  merge: "M5 4v4c0 4 7 4 7 8v4M19 4v4c0 4-7 4-7 8",
  directory: "M3 6h6l2 2.5h10V19H3z",
  up: "M12 19V5M6 11l6-6 6 6",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  left: "M14.5 6l-6 6 6 6",
  right: "M9.5 6l6 6-6 6",
  undo: "M8 5 4 9l4 4M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  rotate: "M20 4v5h-5M20 9a8.5 8.5 0 1 0 .3 5",
  prints: "M3 4h8v9H3zM14 4h7v6h-7zM3 16h8v4H3zM14 13h7v7h-7z",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  upload: "M12 16V5M7.5 9 12 4.5 16.5 9M5 20h14",
};

export const createIcon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICON_PATHS[name] }));
