// Data from `serve`.

const servedName = new URLSearchParams(location.search).get("index") ?? "";
// Not a cookie, which every other port of this host would be sent too.
const savedToken = storage("localStorage", "graphrag-ext token");
let token = isServed && savedToken.load();
/** The indexes on offer, and why questions cannot be asked, if they cannot. */
let server = {};

async function request(path, args = {}, options = {}) {
  const query = new URLSearchParams({ index: server.index ?? servedName });
  for (const [name, values] of Object.entries(args)) {
    for (const value of [values].flat()) if (value != null) query.append(name, value);
  }
  const headers = { "content-type": "application/json" };
  if (token) headers.authorization = `Bearer ${token}`;
  const response = await fetch(`api/${path}?${query}`, { headers, ...options }).catch((error) => {
    throw error.name === "AbortError"
      ? error
      : new Error("The server does not answer. Is `graphrag-ext serve` running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.error?.message ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

const fromServer = async (view, args) => (await request(view, args)).json();

/** The events of one question: a line of JSON each. */
async function* askServer(question, signal) {
  const response = await request(
    "ask",
    {},
    { method: "POST", body: JSON.stringify(question), signal },
  );
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

function tokenView() {
  const field = el("input", { type: "password", id: "token", required: "", pattern: "[ -~]+" });
  const submit = (event) => {
    event.preventDefault();
    savedToken.save((token = field.value.trim()));
    start();
  };
  return {
    title: "Enter the token",
    layout: "plain",
    focus: field,
    content: el(
      "form.gate",
      { submit },
      heading("This graph is private"),
      el("p.muted", "Ask whoever runs this server for its token. This browser will remember it."),
      token && problem(new Error("That token is not the right one.")),
      el("label", { for: "token" }, "Token"),
      field,
      el("button.primary", "Open"),
    ),
  };
}
