// The explorer's token moves from the URL into localStorage, so that bookmarks work and a shared URL holds no secret.
// A cookie would also be sent to other users' servers on 127.0.0.1, since cookies are not isolated by port.

const STORAGE_KEY = "plenary-token";
const urlToken = new URLSearchParams(location.search).get("token");

export const getToken = () => urlToken ?? localStorage.getItem(STORAGE_KEY);

/** Call this only after the server has accepted the token, so that a link with a wrong one cannot replace it. */
export function storeToken() {
  if (!urlToken) return;
  localStorage.setItem(STORAGE_KEY, urlToken);
  history.replaceState(null, "", location.pathname + location.hash);
}
