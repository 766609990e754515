"""Which values are secrets."""

import pytest

from orbit_loop.process.secret_values import in_file, in_variable
from orbit_loop.process.secrets import mask

RANDOM = "Zx8Qp2Lm9Rt4Vb7NcK3w"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DB_PASS", "tr0ub4dor&3", "tr0ub4dor&3"),
        ("PGPASSWORD", "correct horse", "correct horse"),
        ("MYSQL_PWD", "sunshine1", "sunshine1"),
        ("stripeApiKey", "plainletters", "plainletters"),
        ("DATABASE_URL", "postgres://app:s3cret-word@db:5432/app", "s3cret-word"),
        ("REDIS_URL", "redis://:p%40ssw0rd!x@cache", "p@ssw0rd!x"),
        ("SQL", "Server=db;User=app;Password=hunter2hunter;", "hunter2hunter"),
        ("WEBHOOK_URL", f"https://hooks.example.com/services/T01/{RANDOM}", RANDOM),
        ("ANYTHING", RANDOM, RANDOM),
        ("ANYTHING", "9f86d081884c7d659a2feaa0c55ad015", "9f86d081884c7d659a2feaa0c55ad015"),
        ("AWS_SECRET_ACCESS_KEY", f"/{RANDOM}+a/B", f"/{RANDOM}+a/B"),
        ("MYSQL_DSN", "app:Quince06x@tcp(db:3306)/app", "Quince06x"),
        ("API_KEYS", f"Quince04Xq8,{RANDOM}", "Quince04Xq8"),
        ("BASIC_AUTH", "admin:Quince10x", "Quince10x"),
        ("TOKEN_FOR_CI", "abc-123-def", "abc-123-def"),
        ("CONFIG", '{"db": {"password": "nested-word"}}', "nested-word"),
    ],
)
def test_a_secret(name, value, secret):
    assert (name, secret) in set(in_variable(name, value))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/someone/project"),
        ("OLDPWD", "/tmp/tmpa8x2k1qz"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost:5432/app_test"),
        ("API_URL", "https://api.example.com/v2/customers"),
        ("AUTH_TOKEN_URL", "https://login.example.com/oauth2/token"),
        ("TOKEN_TTL", "86400000"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-XXXXb3Jk2Q/agent.1234"),
        ("GIT_AUTHOR_NAME", "Some Author"),
        ("GITHUB_SHA", "3f340cc1d42732c89426fe0a1b2c3d4e5f607182"),
        ("ANTHROPIC_DEFAULT", "claude-sonnet-4-5-20250929"),
        ("TARGET", "x86_64-unknown-linux-gnu"),
        ("CLASS", "AbstractSingletonProxyFactoryBean"),
        ("LANG", "en_US.UTF-8"),
        ("TERM", "xterm-256color"),
        ("SORT_KEY", "created_at"),
        ("API_KEY", "your-api-key-here"),
        ("API_KEY", "short"),
        ("API_KEY_HEADER", "X-API-Key"),
        ("SESSION_KEY", "session_id"),
        ("PASSWORD_HASHER", "argon2id"),
        ("CREDENTIALS", "same-origin"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "service-account.json"),
        ("PRIVATE_KEY", "certs/private.pem"),
        ("AWS_SECRET_ACCESS_KEY", "localstack"),
        ("NEXT_PUBLIC_GA_ID", "G-8XK2P9QW4Z"),
        ("CONDA_DEFAULT_ENV", "py311torch21cu118"),
    ],
)
def test_an_ordinary_value(name, value):
    assert list(in_variable(name, value)) == []


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASS=open-sesame",
        "# a comment\r\n\r\nexport DB_PASS = 'open-sesame'  # ours\r\nDEBUG=verbose-mode\r\n",
        'database:\n  host: localhost\n  password: "open-sesame"\n',
        '{"db": {"name": "customers", "password": "open-sesame"}}',
        "//npm.example.com/:_authToken=open-sesame",
        'API_TOKEN: str = "open-sesame"',
        'EMAIL_PASSWORD = os.environ.get("EMAIL_PASSWORD", "open-sesame")',
        "<server><id>releases</id><password>open-sesame</password></server>",
        '<add key="DbPassword" value="open-sesame"/>',
        "define( 'DB_PASSWORD', 'open-sesame' );",
        "'password' => 'open-sesame',",
        "env:\n  - name: DB_PASSWORD\n    value: open-sesame\n",
        "secret_key_base: >-\n  open-sesame\n",
        "machine example.com login someone password open-sesame",
        "localhost:5432:app:app:open-sesame",
        "POSTGRES_USER=invoices\nPOSTGRES_PASSWORD=invoices\nMAIL_PASS=open-sesame",
        "URL=mysql://root:open-sesame@db/app",
    ],
)
def test_a_file_as_people_write_it(text):
    assert {secret for _, secret in in_file(".env", text)} == {"open-sesame"}


def test_a_file_that_is_only_a_key():
    assert set(in_file("master.key", f"{RANDOM}\n")) == {("master.key", RANDOM)}


def test_a_class_name_is_not_taken_for_a_key():
    assert mask("sk-fading-circle-spinner-large") == "sk-fading-circle-spinner-large"
    assert mask(f"sk-{RANDOM}") == "[secret]"
