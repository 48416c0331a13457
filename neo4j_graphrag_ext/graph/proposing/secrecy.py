"""What looks like a secret, by name and by value. In doubt it does: a user can add it back."""

import re

from neo4j_graphrag_ext.graph.words import folded, words_of

_SECRET_WORDS = frozenset(
    [
        "auth",
        "authorization",
        "bearer",
        "cookie",
        "cvc",
        "cvv",
        "dsn",
        "hash",
        "iban",
        "jwt",
        "mfa",
        "mnemonic",
        "nonce",
        "otp",
        "pass",
        "pem",
        "pin",
        "pw",
        "pwd",
        "salt",
        "signature",
        "ssn",
        "token",
        "totp",
    ]
)
_SECRET_PARTS = re.compile(
    "passw|passphrase|passcode|passport|secret(?!ar)|credential|webhook|connectionstring|socialsecurity"
    "|(api|access|private|ssh|licen[cs]e|encryption|signing)key|(api|access|auth|refresh)token"
    "|session(id|key)|creditcard|(card|account|routing)(number|num|no$)|tax(id|number)"
    "|(recovery|backup|reset|security|access|verification)(code|answer)"
)
_PERSONAL_WORDS = frozenset(["email", "mail", "phone", "telephone", "fax", "dob", "salary"])
_PERSONAL_PARTS = re.compile(
    "dateofbirth|birthdate|birthday|address|street|postcode|postalcode|zipcode"
)

# Neo4j searches every value for this, so it keeps to what Java's and Python's patterns share.
SECRET_VALUE = "|".join(
    [
        r"-----BEGIN [A-Z ]*PRIVATE KEY",
        r"\b(?:sk|pk|rk)[-_](?:live|test|proj|ant)[-_][\w-]{8}",
        r"\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|AIza)(?=[\w-]*[\dA-Z])[\w-]{20}",
        r"\bA[KS]IA[A-Z\d]{16}",
        r"\beyJ[\w-]{8,}\.[\w-]{8,}\.",  # a JSON web token
        r"\$(?:2[abxy]|argon2\w*|[156y])\$\S{16}|\bpbkdf2\w*[$:]\S{16}",  # password hashes
        r"://[^\s/:@]*:[^\s/@]+@",  # a password in an address
        r"(?i:(?:password|passwd|pwd|secret|api[_-]?key|token|\bsig|signature)=[^\s&;]{4})",
        r"""(?i:(?:password|secret|api[_-]?key|token)["']\s*:\s*["'][^"']{4})""",
        r"hooks\.slack\.com/services/|/api/webhooks/\d",
        r"\bBearer [\w.~+/-]{20}",
        r"^\d{3}-\d{2}-\d{4}$|^\d{4}(?:[ -]\d{4}){3}$",  # social security and card numbers
    ]
)
_RANDOM = re.compile(r"(?=.*\d.*\d)(?=.*[A-Za-z])(?:[A-Za-z\d+/]{20,}=*|[\da-fA-F-]{32,})")
_PREFIXED = re.compile(r"[A-Za-z]{1,16}[-_:](?=.*\d.*\d)[\da-f-]{24,}")  # such as chunk-HASH
_MIXED = re.compile(r"(?=(?:.*\d){2})(?=(?:.*[a-z]){4})(?=(?:.*[A-Z]){4})[\w-]{24,}", re.ASCII)
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.[a-z]+", re.IGNORECASE)


def is_secret_name(name: str) -> bool:
    words = [word if word in _SECRET_WORDS else word.removesuffix("s") for word in words_of(name)]
    return bool(
        _SECRET_WORDS.intersection(words)
        or _SECRET_PARTS.search(folded(name))
        or "key" in words[1:]
    )


def is_random(text: str) -> bool:
    """A token, a digest or a generated id: nothing that a reader could make sense of."""
    return len(text) <= 4096 and bool(
        _RANDOM.fullmatch(text) or _PREFIXED.fullmatch(text) or _MIXED.fullmatch(text[:200])
    )


def is_personal(name: str, texts: list[str]) -> bool:
    return (
        bool(_PERSONAL_WORDS.intersection(words_of(name)))
        or bool(_PERSONAL_PARTS.search(folded(name)))
        or any(len(text) <= 320 and _EMAIL.fullmatch(text) for text in texts)
    )
