"""Which values of the environment, or of a settings file such as `.env`, are secrets."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from urllib.parse import unquote

SHORTEST = 8
_LONGEST = 1 << 16

# Whatever such a name holds is a secret.
_CREDENTIAL = re.compile(
    r"(?:(?:^|_)(?:PASS|PWD|PW)|PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN"
    r"|(?:API|SECRET|ACCESS|PRIVATE|MASTER|SIGNING|ENCRYPTION|LICENSE|AUTH|APP)_?KEY)S?(?:_BASE|_?\d+)?$"
)
# Such a name may also hold a setting about a credential, which is then a plain word.
_ABOUT_A_CREDENTIAL = re.compile(
    r"(?:^|_)(?:PASS|PWD|PW|AUTH|PAT|SALT|KEYS?|CREDS?|COOKIE|PRIVATE)(?:_|$)"
    r"|(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|APIKEY|CREDENTIALS?|AUTHORIZATION)(?:_|$)"
)
_PLAIN_WORDS = re.compile(r"[A-Za-z]+(?:[-_.][A-Za-z]+|\d[a-z]+)?(?:[-_.][A-Za-z]+)*|\d+")
# Such a name holds something that is meant to be seen.
_DESCRIPTIVE = re.compile(
    r"(?:^|_)(?:URL|URI|ENDPOINT|HOST|HOSTNAME|DOMAIN|FILE|PATH|DIR|NAME|USER|USERNAME|EMAIL|TYPE|METHOD|MODE"
    r"|PROVIDER|BACKEND|ALGORITHM|PREFIX|TTL|TIMEOUT|EXPIRY|EXPIRES_IN|LENGTH|ENABLED|VERSION|MODEL|REGION"
    r"|BUCKET|SHA|COMMIT|REVISION|REF|BRANCH|TAG|SCOPES?|ISSUER|AUDIENCE|ENV|PROJECT|DB|DATABASE)$"
    r"|(?:^|_)(?:PUBLIC|PUBLISHABLE)_"
)
_PLACEHOLDER = re.compile(
    r"(?i)(?:postgres(?:ql)?|password|passw0rd|change.?(?:me|this)|replace.?me|undefined|disabled|required"
    r"|optional|localhost|development|production|minioadmin|rabbitmq|keycloak|elasticsearch|opensearch"
    r"|localstack|clickhouse|wordpress|placeholder|not.?needed)\d{0,4}"
    r"|12345678\d{0,2}|(.)\1+|your[-_ ].*|<.*>|\$\{?\w+\}?"
)
_KEY_FILE = re.compile(r"[\w./-]+\.(?:json|pem|key|p12|p8|pfx|crt|jks|txt|ya?ml)|id_(?:rsa|ecdsa|ed25519)")
_URL = re.compile(r"(?i)(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,30}://[^\s\"'<>]+")
_URL_PARTS = re.compile(r"[^/]*//(?:(?P<user>[^:/@]*)(?::(?P<password>.*))?@)?[^/?@]*(?P<rest>[^@]*)")
_EMBEDDED_PASSWORD = re.compile(
    r"(?i)(?:password|passwd|pwd|secret|token|accountkey|api_?key)=([^\s;&\"']+)"
    r"|^[\w.-]+:(?!//)(\S+)@[\w(]"  # a connection string with no scheme, as Go's drivers take
)
_TOKEN = re.compile(r"[\w+/=.:~-]+", re.ASCII)

_QUOTED = r""""((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'"""
_NAME = r"(?<![\w.-])([\w.-]{1,100})"
# Each pattern finds a name and its value.
_SETTINGS = tuple(
    re.compile(form, re.MULTILINE)
    for form in (
        # .env, INI, YAML, JSON, and assignments in Python, PHP and Ruby
        rf"""{_NAME}(?::[ ]*str)?["'\]]*[ \t]*(?:=>|[=:])(?!//)[ \t]*(?:{_QUOTED}|([^\s"'{{\[>|]\S*))""",
        rf"""["']{_NAME}["'](?:,[ \t]*|[ \t]+value=)(?:{_QUOTED})""",  # define() and defaults; XML attributes
        r"<([\w.-]{1,100})>([^<\n]+)</",
        rf"\bname:[ \t]*{_NAME}\s+value:[ \t]*(?:{_QUOTED}|(\S+))",  # Kubernetes
        rf"{_NAME}:[ \t]*[>|][-+]?\s+(\S+)",  # a block of YAML
        r"(?:^|[ \t])(password)[ \t]+(\S+)[ \t]*$",  # .netrc
    )
)
_PGPASS = re.compile(r"(?m)^[^:\s]+:(?:\d+|\*):[^:\s]+:[^:\s]+:(\S+)$")
_CODE = re.compile(r"[\w.]+[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+){2,};?|[A-Z]+(?:_[A-Z]+)+")


def in_variables(variables: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield each secret with its name. A password equal to the user or database name is no secret."""
    variables = list(variables)
    public_names = {
        value for name, value in variables if re.search(r"(?:USER|USERNAME|DB|DATABASE)$", name.upper())
    }
    for name, value in variables:
        for secret_name, secret in in_variable(name, value):
            if secret not in public_names:
                yield secret_name, secret


def in_variable(name: str, value: str) -> Iterator[tuple[str, str]]:
    value = value.strip()
    if not SHORTEST <= len(value) <= _LONGEST:
        return
    if "\n" in value or value.startswith('{"'):
        for _, secret in in_file(name, value):
            yield name, secret
        return
    for secret in _candidates(name, value):
        if len(secret) >= SHORTEST and not _PLACEHOLDER.fullmatch(secret):
            yield name, secret


def in_file(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    return in_variables(_settings(file_name, text))


def _settings(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    for form in _SETTINGS:
        for match in form.finditer(text):
            name, *spellings = match.groups()
            value = next((spelling for spelling in spellings if spelling), "")
            if not _CODE.fullmatch(value) and not value.startswith("{"):
                yield name, value
                yield name, re.sub(r"\\(.)", r"\1", value)
    for password in _PGPASS.findall(text):
        yield "password", password
    for line in map(str.strip, text.splitlines()):
        if _TOKEN.fullmatch(line) and not re.search("[=:][^=]", line):  # a token alone, or a line of a key
            yield file_name, line
        elif not re.match(r"(export )?\w+=", line):
            for url in _URL.findall(line):
                yield file_name, url


def _candidates(name: str, value: str) -> Iterator[str]:
    for spellings in _EMBEDDED_PASSWORD.findall(value):
        yield "".join(spellings)
    urls = _URL.findall(value)
    for url in urls:
        yield from _in_url(url)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).upper()
    if urls or _is_path(value) or _DESCRIPTIVE.search(words):
        return
    may_be_credential = _ABOUT_A_CREDENTIAL.search(words) and not _PLAIN_WORDS.fullmatch(value)
    if _CREDENTIAL.search(words) or may_be_credential:
        yield value.removeprefix("Bearer ").removeprefix("Basic ")
        # A list of keys, or `user:password`.
        for piece in re.split("[,:]", value):
            if not _PLAIN_WORDS.fullmatch(piece):
                yield piece
    else:
        yield from filter(looks_random, value.split(","))


def _in_url(url: str) -> Iterator[str]:
    """Yield the password of a URL, and the token of a webhook or a DSN. The address is no secret."""
    parts = _URL_PARTS.match(url)
    if not parts:
        return
    user = parts["user"] or ""
    password = parts["password"] or ""
    if password != user:
        yield password
        yield unquote(password)
    for piece in (user, *re.split("[/?&=#]", parts["rest"])):
        if len(piece) >= 20 and looks_random(piece):
            yield piece


def _is_path(value: str) -> bool:
    if _KEY_FILE.fullmatch(value):
        return True
    if not value.startswith(("/", "~/", "./", "../")):
        return False
    # A key in base64 may start with a slash too, but then it has no plain part.
    return not looks_random(value) or bool(re.search(r"/[a-z]{3,}/|[._-]", value))


def looks_random(value: str) -> bool:
    """Whether lower case, upper case and digits alternate more than in words, dates and versions."""
    if not _TOKEN.fullmatch(value):
        return False
    runs = [run for run in re.findall("[A-Za-z0-9]+", value) if len(run) >= SHORTEST]
    if re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}", value):
        return not value.isdigit()
    return any(_alternations(run) >= max(5, len(run) // 4) for run in runs)


def _alternations(run: str) -> int:
    kinds = re.sub("[0-9]", "0", run)
    kinds = re.sub("[A-Z]", "A", kinds)
    kinds = re.sub("[a-z]", "a", kinds)
    kinds = kinds.replace("Aaa", "aaa")  # a capital that starts a word
    return sum(before != after for before, after in pairwise(kinds))
