"""Recognise the calls that put a stand-in in the place of a function or a module."""

import re

from orbit_loop.gate.test_code.expressions import Chain, chain_of, module_name, string_value

_PATCHES = re.compile(
    r"(.*\.)?(patch(\.object)?|setattr|stub|replace|mock\.method|spyOn\.mock[IR]\w+)(\.\w+)*"
)
_MOCKS_A_MODULE = re.compile(r"(jest|vi)\.(mock|doMock|unstable_mockModule)|(.*\.)?mock\.module")
_STUBS_A_CALL = re.compile(r"(Mockito\.)?(when|given)\.(then|will)\w+")
_KEEPS_THE_ORIGINAL = re.compile(r"\bwraps\s*=|requireActual|importActual|importOriginal|spy:\s*true")
MOCKING_WORD = re.compile(
    r"(?i).*(mock|patch|stub|spy|fake).*|setattr|fn|when|given|then[A-Z]\w+|returns|object|method"
)


def mocked_by(chain: Chain) -> set[str]:
    """Return the names that a call replaces. A module is `module:` and its name."""
    arguments = chain.arguments
    if not arguments:
        return set()
    strings = [value for value in map(string_value, chain.calls[0][1][:2]) if value]
    if _STUBS_A_CALL.fullmatch(chain.dotted):
        return set(chain_of(arguments[0]).words[-1:])
    if _MOCKS_A_MODULE.fullmatch(chain.dotted):
        mocked = {f"module:{module_name(value)}" for value in strings[:1] if value.startswith((".", "@/"))}
        mocked |= {f"member of {module}" for module in mocked}
    elif _PATCHES.fullmatch(chain.dotted) and not _is_an_ordinary_call(chain):
        mocked = {value.rpartition(".")[2] for value in strings[:1]}
    else:
        return set()
    if any(_KEEPS_THE_ORIGINAL.search(argument.text()) for argument in arguments):
        return set()
    return mocked


def _is_an_ordinary_call(chain: Chain) -> bool:
    if "replace" in chain.words:
        return chain.words[0] not in ("sinon", "sandbox", "td")
    return "method" in chain.words and len(chain.arguments) < 3  # without a function it only spies
