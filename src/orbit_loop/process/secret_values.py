"""Which values of the environment, or of a file such as `.env`, are secrets."""

import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote

SHORTEST = 8
_LONGEST = 1 << 16

_CREDENTIAL = re.compile(
    r"(?:^|_)(?:PASS|PWD|PW|AUTH|PAT|SALT|KEY|CREDS?|COOKIE|PRIVATE)(?:_|$)"
    r"|(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|APIKEY|CREDENTIALS?|AUTHORIZATION)(?:_|$)"
)
# Such a name says something about a credential, or is an identifier that is meant to be seen.
_DESCRIPTIVE = re.compile(
    r"(?:^|_)(?:URL|URI|ENDPOINT|HOST|HOSTNAME|DOMAIN|FILE|PATH|DIR|NAME|USER|USERNAME|EMAIL|TYPE|METHOD|MODE"
    r"|PROVIDER|BACKEND|ALGORITHM|PREFIX|TTL|TIMEOUT|EXPIRY|EXPIRES(?:_IN)?|LENGTH|ENABLED|VERSION|MODEL|REGION"
    r"|BUCKET|SHA|COMMIT|REVISION|REF|BRANCH|TAG|SCOPES?|ISSUER|AUDIENCE)$"
    r"|(?:SORT|CACHE|PARTITION|PRIMARY|FOREIGN|PUBLIC|PUBLISHABLE)_KEY$"
)
_PLACEHOLDER = re.compile(
    r"(?i)(?:postgres(?:ql)?|password|passw0rd|change.?(?:me|this)|replace.?me|undefined|disabled|required"
    r"|optional|localhost|development|production|minioadmin|rabbitmq|keycloak|placeholder|not.?needed)\d{0,4}"
    r"|12345678\d{0,2}|(.)\1+|your[-_ ].*|<.*>|\$\{?\w+\}?"
)
_URL = re.compile(r"(?i)(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,30}://[^\s\"'<>]+")
_URL_PARTS = re.compile(r"[^/]*//(?:(?P<user>[^:/@]*)(?::(?P<password>.*))?@)?[^/?@]*(?P<rest>[^@]*)")
_EMBEDDED_PASSWORD = re.compile(r"(?i)(?:password|passwd|pwd|secret|token|accountkey|api_?key)=([^\s;&\"']+)")
_TOKEN = re.compile(r"[\w+/=.:~-]+", re.ASCII)
# `NAME=value`, `name: value` and `"name": "value"`, as in .env, INI, YAML and JSON.
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[=:](?!//)[ \t]*"""
    r"""(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{\[]\S*))"""
)


def in_variable(name: str, value: str) -> Iterator[tuple[str, str]]:
    """Pairs of a name and a secret."""
    value = value.strip()
    if not SHORTEST <= len(value) <= _LONGEST:
        return
    if "\n" in value or value.startswith("{"):
        yield from ((name, secret) for _, secret in in_file(name, value))
        return
    for secret in _candidates(name, value):
        if len(secret) >= SHORTEST and not _PLACEHOLDER.fullmatch(secret):
            yield name, secret


def in_file(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    for line in map(str.strip, text.splitlines()):
        if _TOKEN.fullmatch(line) and not re.search("[=:].*[^=]", line):  # a token alone, or a line of a key
            yield from in_variable(file_name, line)
            continue
        for url in _URL.findall(line):
            yield from in_variable(line.removeprefix("export ").partition("=")[0][:60] or file_name, url)
        for match in _ASSIGNMENT.finditer(line):
            name, *forms = match.groups()
            value = next((form for form in forms if form), "")
            if not value.startswith("{"):
                yield from in_variable(name, value)


def _candidates(name: str, value: str) -> Iterator[str]:
    yield from _EMBEDDED_PASSWORD.findall(value)
    urls = _URL.findall(value)
    for url in urls:
        yield from _in_url(url)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).upper()
    if urls or _is_path(value) or _DESCRIPTIVE.search(words):
        return
    if _CREDENTIAL.search(words):
        yield value.removeprefix("Bearer ").removeprefix("Basic ")
    elif looks_random(value):
        yield value


def _in_url(url: str) -> Iterator[str]:
    """The password, and the token of a webhook or a DSN. The address itself is no secret."""
    parts = _URL_PARTS.match(url)
    if not parts:
        return
    user, password = parts["user"] or "", parts["password"] or ""
    if password != user:
        yield password
        yield unquote(password)
    for piece in (user, *re.split("[/?&=#]", parts["rest"])):
        if len(piece) >= 20 and looks_random(piece):
            yield piece


def _is_path(value: str) -> bool:
    """A key in base64 may start with a slash too, but then it has no short or plain part."""
    if not value.startswith(("/", "~/", "./", "../")):
        return False
    return not looks_random(value) or bool(re.search(r"/[a-z]{3,}/|[._-]", value))


def looks_random(value: str) -> bool:
    """Letters, capitals and digits take turns more often than they do in words, dates and versions."""
    if not _TOKEN.fullmatch(value):
        return False
    runs = [run for run in re.findall("[A-Za-z0-9]+", value) if len(run) >= SHORTEST]
    if re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}", value):
        return not value.isdigit()
    return any(_turns(run) >= max(5, len(run) // 4) for run in runs)


def _turns(run: str) -> int:
    kinds = re.sub("[a-z]", "a", re.sub("[A-Z]", "A", re.sub("[0-9]", "0", run)))
    kinds = kinds.replace("Aaa", "aaa")  # a capital that starts a word
    return sum(before != after for before, after in pairwise(kinds))
