"""What the name of a property or label says about it."""

import re
from enum import IntEnum

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = frozenset(["id", "uuid", "guid", "uid"])


class Ownership(IntEnum):
    """How strongly a name marks an owner."""

    CATEGORY = 0
    UNMARKED = 1
    HINTED = 2
    """As often a plain fact about a node, as its company is."""
    POSSIBLE = 3
    """Also what a business graph is about, as a customer is."""
    LIKELY = 4
    SURE = 5


_ID = "_?(id|uuid|guid|uid|key|slug|code|ref)"
_SURE = "tenant|tenancy|mandant|workspace"
_LIKELY = "user|owner|owned_by|org|organi[sz]ation|namespace"
_POSSIBLE = "customer|client|account"
_HINTED = "company|team|project|group|realm|space|partition|dataset|kb|knowledge_?base|ws|app"
_SPELLING = f"({_ID}|_?name|_?email)?s?$"
# After another word the vaguer ones mean something else, as in `age_group`.
_OWNER_NAMES = {
    Ownership.SURE: re.compile(f"(^|_)({_SURE}){_SPELLING}"),
    Ownership.LIKELY: re.compile(f"((^|_)({_LIKELY})|^group_?id){_SPELLING}"),
    Ownership.POSSIBLE: re.compile(f"((^|_)({_POSSIBLE})|^({_HINTED}){_ID}){_SPELLING}"),
    Ownership.HINTED: re.compile(f"^({_HINTED}){_SPELLING}"),
}
# What sorts things, places them, dates them or says where they came from.
_CATEGORIES = re.compile(
    "(^|_)(sub)?("
    "type|kind|class|categor(y|ie)|genre|label|tag|topic|theme|subject|domain|field|sector|"
    "industry|cuisine|discipline|family|genus|species|kingdom|brand|model|series|line|league|sport|"
    "colou?r|size|gender|role|title|status|state|stage|level|tier|layer|priority|severity|"
    "department|division|section|faculty|language|lang|locale|currency|unit|format|pos|"
    "country|nation|nationality|continent|region|province|county|district|city|town|village|"
    "island|area|zone|location|place|site|market|"
    "year|month|week|day|date|time|timestamp|period|season|era|created|updated|modified|at|"
    "version|batch|run|import|source|origin|file|filename|path|url|uri|doc|document|chunk|page|"
    "chapter|book|episode|community|cluster|component|wcc|scc|louvain|leiden|"
    "rank|score|count|degree|weight|mentions|metadata|truncate|embedding|vector|"
    "description|summary|text|content|note"
    ")s?(_?(id|name|code|key|no|number))?s?$"
)
_OWNER_LABEL = re.compile(
    "(?P<start>_*(?i:{0}))(?![a-z]).+|.+?(?P<end>(?:(?<![A-Za-z])|(?=[A-Z]))(?i:{0}))".format(
        f"{_SURE}|{_LIKELY}|{_POSSIBLE}|{_HINTED}"
    )
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def folded(name: str) -> str:
    """The same for `first_name`, `firstName` and `First name`."""
    return "".join(words_of(name))


def snake(name: str) -> str:
    return "_".join(words_of(name))


def is_id_name(name: str) -> bool:
    return bool(_ID_WORDS.intersection(words_of(name)[-1:]))


def ownership(name: str) -> Ownership:
    spelt = snake(name)
    found = (strength for strength, pattern in _OWNER_NAMES.items() if pattern.search(spelt))
    return next(found, Ownership.CATEGORY if _CATEGORIES.search(spelt) else Ownership.UNMARKED)


def is_ambiguous(name: str) -> bool:
    """A `namespace` is an owner in a store of memories, and a category in an ontology."""
    rest, _, last = snake(name).rpartition("_")
    return last in ("namespace", "namespaces") and ownership(rest) < Ownership.POSSIBLE


def owner_pattern(label: str) -> str | None:
    """`Tenant*` for `Tenant_acme`, and `*Workspace` for `AcmeWorkspace`."""
    if match := _OWNER_LABEL.fullmatch(label):
        return f"{match['start']}*" if match["start"] else f"*{match['end']}"
    return None
