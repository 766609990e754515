import pytest

from orbit_loop.gate.check_dependencies import CheckDependencies

FILES = {
    "package.json": '{"scripts": {"all": "pnpm -r test", "both": "run-s u:*", "u:a": "a", "u:b": "b"}}',
    "turbo.json": '{"tasks": {"check": {"dependsOn": ["^test"]}}} // a comment',
    "deno.jsonc": '{"tasks": {"ci": {"dependencies": ["unit"]}, "unit": "deno test", "dev": "a",}}',
    "apps/web/package.json": '\ufeff{"name": "@my/web", "scripts": {"test": "node verify.js", "dev": "a"}}',
    "apps/web/verify.js": "",
    "apps/api/package.json": '{"name": "api", "scripts": {"test": "jest"}}',
    "apps/bad/package.json": "[1",
}
WEB = {"apps/web/package.json": {"test"}}
API = {"apps/api/package.json": {"test"}}


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("pnpm -r test", WEB | API),
        ("npm test --workspaces", WEB | API),
        ("yarn workspaces foreach -A run test", WEB | API),
        ("npx lerna run test", WEB | API),
        ("pnpm --filter '*' test", WEB | API),
        ("pnpm --filter ...api test", WEB | API),
        ("pnpm --filter=@my/web test", WEB),
        ("npm t -w apps/web", WEB),
        ("yarn workspace api test", API),
        ("pnpm -C apps/api test", API),
        ("cd apps/api && node --run test", API),
        ("npm run all", WEB | API | {"package.json": {"all"}}),
        ("npm run both", {"package.json": {"both", "u:a", "u:b"}}),
        ("pnpm turbo run check", WEB | API | {"turbo.json": {"check"}}),
        ("deno task ci", {"deno.jsonc": {"ci", "unit"}}),
        ("pnpm test", {}),
    ],
)
def test_the_scripts_that_a_check_starts_are_found_in_each_package(command, scripts):
    assert CheckDependencies(FILES.get, ".", [command], FILES).package_scripts == scripts


def test_the_script_of_a_package_runs_in_its_folder():
    assert CheckDependencies(FILES.get, ".", ["pnpm -r test"], FILES).scripts == {"apps/web/verify.js"}
