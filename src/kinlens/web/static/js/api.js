// HTTP client. The message of an ApiError is safe to show to the user.

/**
 * @typedef {{ number: number, box: number[], square: number, turn: number, guess: Record<string, number[]> }} Face
 * @typedef {{ key: string, name: string, size: number[], faces: Face[], main: number | null, dropped: boolean, isFromAlbum?: boolean, pages?: string[] }} Photo
 */
export class ApiError extends Error {
  /** @type {string | null} */
  parameter = null; // the argument that causes or cures the error
  overridable = false;
  is_album_replaced = false;
  needs_merge = false;
  /** @type {{ someone: number | string, label: string }[] | undefined} */
  matches; // the people whom an ambiguous name may mean
  is_stale = false; // the request was based on data that has changed since
}

export const serverConfig = {};

export function setCurrentAlbum(album) {
  serverConfig.album = album;
  document.dispatchEvent(new Event("album-opened"));
}

export function buildApiUrl(path, query = {}) {
  // Ids differ between albums, so the server rejects the key of one that is no longer open.
  const albumQuery = /^album(\/|$)/.test(path) && { album_key: serverConfig.album?.key };
  const parameters = Object.entries({ ...query, ...albumQuery }).filter(([, value]) => value != null && value !== "");
  return `api/${path}${parameters.length ? `?${new URLSearchParams(parameters)}` : ""}`;
}

export const getFaceUrl = (photoKey, faceNumber, side) => buildApiUrl(`photos/${photoKey}/faces/${faceNumber}`, { side });

async function fetchResponse(method, url, body) {
  /** @type {Record<string, string>} */
  const headers = {};
  if (body && !(body instanceof Blob)) {
    [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  }
  const response = await fetch(url, { method, headers, body }).catch(() => {
    throw new ApiError("kinlens does not answer. Is “kinlens serve” still running?");
  });
  if (response.ok) return response;
  const { error, ...details } = await response.json().catch(() => ({}));
  if (details.is_album_replaced) {
    history.replaceState(null, "", "#album");
    setCurrentAlbum((await getJson("setup")).album);
  }
  throw Object.assign(new ApiError(error ?? "Something went wrong in kinlens. Its terminal says what."), details);
}

export const getJson = async (path, query) => (await fetchResponse("GET", buildApiUrl(path, query))).json();
export const sendRequest = async (method, path, body, query) => (await fetchResponse(method, buildApiUrl(path, query), body)).json();
export const postRequest = (path, body, query) => sendRequest("POST", path, body, query);

export async function downloadFile(path, body, name) {
  downloadBlob(await (await fetchResponse("POST", buildApiUrl(path), body)).blob(), name);
}

export function downloadBlob(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const formatUploadLimit = () => `${serverConfig.most_upload_bytes / 1e9} GB`;

export async function uploadFile(file, path = "photos", query = {}) {
  if (file.size > serverConfig.most_upload_bytes) {
    throw new ApiError(`${file.name} is larger than the limit of ${formatUploadLimit()}.`);
  }
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new ApiError(`${file.name} cannot be read. If it is a directory, open it and choose its photos.`);
  });
  return postRequest(path, file, { name: file.name, ...query });
}
