"""The test settings of pom.xml, which are the elements at certain paths."""

import re
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orbit_loop.gate.manifests.scope import Scope
from orbit_loop.gate.occurrences import by_occurrence

_PROFILE = re.compile(r"^/profiles/profile\[[^\]]*\]")
_PLUGIN = r"/build(/pluginManagement)?/plugins/plugin"
# A profile has the same paths as the project.
_SETTING = re.compile(
    rf"""/properties/(?!.*[vV]ersion$)(
        skip\w*(Tests?|ITs|Exec) | (it\.)?test | (excludedG|g)roups | argLine | jvm | enableAssertions
        | testFailureIgnore | failIfNoTests | (maven\.test|surefire|failsafe|jacoco|junit)\..*
        | (checkstyle|pmd|spotbugs|spotless(\.check)?)\.(skip|failOn\w+)
    )
    | /build/test(SourceDirectory|OutputDirectory|Resources)
    | {_PLUGIN}\[(maven-(surefire|failsafe)|jacoco-maven)-plugin\]/(configuration|executions|inherited)
    | {_PLUGIN}\[maven-compiler-plugin\]/(
        configuration/(skip|test(Ex|In)cludes) | executions/execution\[default-testCompile\]
    )
    """,
    re.VERBOSE,
)
_NAMED_BY = {"plugin": "artifactId", "profile": "id", "execution": "id", "module": "."}


def restore(old: str, new: str, scope: Scope) -> str | None:
    before, after = _parse(old), _parse(new)
    used = _properties_of_settings(before)

    def is_setting(path: str) -> bool:
        path = _PROFILE.sub("", path)
        return path in used or bool(_SETTING.fullmatch(path))

    unchanged = ElementTree.tostring(after)
    _restore_children(before, after, "", is_setting, scope)
    packaging = after.find("packaging")
    # A project that is packaged as a POM compiles nothing, and so has no tests.
    if old and packaging is not None and _text(packaging) == "pom":
        was = _text(before.find("packaging")) or "jar"
        if was != "pom":
            packaging.text = was
    if ElementTree.tostring(after) == unchanged:
        return None
    return ElementTree.tostring(after, encoding="unicode")


def _parse(text: str) -> Element:
    project = ElementTree.fromstring(text.strip() or "<project/>")
    if project.tag.startswith("{"):
        project.set("xmlns", project.tag[1:].partition("}")[0])
    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
    return project


def _text(element: Element | None) -> str:
    if element is None:
        return ""
    return (element.text or "").strip()


def _step(element: Element) -> str:
    if element.tag in _NAMED_BY:
        return f"{element.tag}[{_text(element.find(_NAMED_BY[element.tag]))}]"
    return element.tag


def _settings(element: Element, path: str, is_setting: Callable[[str], object]) -> list[Element]:
    if is_setting(path):
        return [element]
    return [found for child in element for found in _settings(child, f"{path}/{_step(child)}", is_setting)]


def _properties_of_settings(project: Element) -> set[str]:
    """Find the properties that a setting reads, as in `<skipTests>${quick}</skipTests>`."""
    settings = _settings(project, "", lambda path: _SETTING.fullmatch(_PROFILE.sub("", path)))
    text = " ".join(part for setting in settings for part in setting.itertext())
    return {f"/properties/{name}" for name in re.findall(r"\$\{([\w.-]+)\}", text)}


def _content(element: Element | None) -> list[tuple[str, dict[str, str], str, int]]:
    """Describe an element without its layout."""
    if element is None:
        return []
    return [(inner.tag, inner.attrib, _text(inner), len(inner)) for inner in element.iter()]


def _restore_children(
    old: Element, new: Element, path: str, is_setting: Callable[[str], bool], scope: Scope
) -> None:
    before, after = by_occurrence(old, _step), by_occurrence(new, _step)
    # To switch a profile on or off changes the settings that it holds.
    has_settings = old.tag == "profile" and (
        _settings(old, path, is_setting) or old.find("modules") is not None
    )
    children = []
    for key in {**after, **before}:
        was, child = before.get(key), after.get(key)
        inner = f"{path}/{key[0]}"
        if is_setting(inner) or (has_settings and key[0] == "activation"):
            if _content(was) != _content(child):
                child = was
        elif child is not None:
            _restore_children(Element(child.tag) if was is None else was, child, inner, is_setting, scope)
        elif was is not None:
            child = _what_returns(was, inner, is_setting, scope)
        if child is not None:
            children.append(child)
    new[:] = children


def _what_returns(
    dropped: Element, path: str, is_setting: Callable[[str], bool], scope: Scope
) -> Element | None:
    """Return the part of a dropped element that the tests need."""
    if dropped.tag == "module":
        return None if scope.lacks(_text(dropped)) else dropped
    if dropped.tag in _NAMED_BY and _settings(dropped, path, is_setting):
        return dropped  # whole, since a plugin is no use without its name and version
    rebuilt = Element(dropped.tag)
    _restore_children(dropped, rebuilt, path, is_setting, scope)
    if len(rebuilt) == 0:
        return None
    if dropped.tag in _NAMED_BY:
        return dropped
    return rebuilt
