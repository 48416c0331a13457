// The box that takes the next question, and its scope.

const questionBox = byId("question");
const NO_SCOPE = { documents: [], labels: [], under: null };
let scope = NO_SCOPE;

function showComposer() {
  const stopHadFocus = document.activeElement === byId("stop");
  const chip = (kind, name) => {
    const remove = () =>
      setScope({
        ...scope,
        [kind]: kind === "under" ? null : scope[kind].filter((each) => each !== name),
      });
    const label = { documents: "Document", labels: "Label", under: "Community" }[kind];
    return el(
      "li",
      el("span.muted", label),
      prose("span", scopeName(kind, name)),
      el(
        "button",
        { type: "button", click: remove, "aria-label": `Remove ${scopeName(kind, name)}` },
        "×",
      ),
    );
  };
  fill(
    byId("scope"),
    Object.entries(scope).map(([kind, names]) => present([names]).map((name) => chip(kind, name))),
  );
  byId("composer").hidden = !isServed;
  byId("stop").hidden = !asking;
  byId("send").hidden = Boolean(asking);
  byId("restart").hidden = !turns.length || Boolean(asking);
  questionBox.placeholder = turns.length ? "Ask a follow-up" : "Ask a question";
  if (stopHadFocus && !asking) questionBox.focus();
}

function setScope(next) {
  scope = next;
  showComposer();
  questionBox.focus();
}

function offerQuestion(text = questionBox.value) {
  questionBox.value = text;
  place.chat = null;
  location.hash = linkToView("ask");
}

function askWithin(kind, name) {
  setScope({ ...scope, [kind]: kind === "under" ? name : [...new Set([...scope[kind], name])] });
  offerQuestion();
}

let suggested;
async function suggestScopes() {
  // Without suggestions a name can still be typed, and the question then says what is wrong.
  if (suggested?.index.version !== index.version) suggested = await load("scopes").catch(() => {});
  const names = suggested?.[byId("scope-kind").value] ?? [];
  fill(
    byId("scope-names"),
    names.map((value) => el("option", { value })),
  );
}

function addScope(event) {
  const field = byId("scope-name");
  event.preventDefault();
  if (!field.value.trim()) return;
  byId("scope-toggle").click();
  askWithin(byId("scope-kind").value, field.value.trim());
  field.value = "";
}

const isEnter = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing;

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  if (asking) return;
  ask(questionBox.value);
  questionBox.value = "";
  questionBox.focus({ preventScroll: true });
});
questionBox.addEventListener("keydown", (event) => {
  if (event.key === "Escape") asking?.abort();
  if (!isEnter(event)) return;
  event.preventDefault();
  byId("composer").requestSubmit();
});
byId("stop").addEventListener("click", () => asking.abort());
byId("restart").addEventListener("click", () => {
  savedTurns().save([]);
  openConversation([]);
  setScope(NO_SCOPE);
  places.clear();
  history.replaceState(null, "", linkToView("ask"));
  show();
});
byId("scope-toggle").addEventListener("click", ({ target }) => {
  target.ariaExpanded = byId("scope-fields").hidden;
  byId("scope-fields").hidden = !byId("scope-fields").hidden;
  suggestScopes();
  byId("scope-name").focus();
});
byId("scope-kind").addEventListener("change", suggestScopes);
byId("scope-add").addEventListener("click", addScope);
byId("scope-name").addEventListener("keydown", (event) => isEnter(event) && addScope(event));
