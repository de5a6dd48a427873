import { render } from "preact";
import { App, SavedReport } from "./app";
import type { Report } from "./core/replies";

// The cookie stands for the token from here on, so that a copied address does not give it away.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

const saved = document.getElementById("report")?.textContent;
const page = saved ? <SavedReport {...(JSON.parse(saved) as { title: string; report: Report })} /> : <App />;
render(page, document.getElementById("app")!);
