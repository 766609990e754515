from xml.etree.ElementTree import canonicalize

import pytest

from orbit_loop.gate.manifests import restore_manifest

DEPENDENCY = "<dependencies><dependency><artifactId>gson</artifactId></dependency></dependencies>"
SKIP = "<properties><skipTests>true</skipTests></properties>"
QUICK = "<configuration><skipTests>${quick}</skipTests></configuration>"


def pom(body):
    return f'<project xmlns="http://maven.apache.org/POM/4.0.0">{body}</project>'


def plugin(name, body=""):
    artifact = f"<artifactId>maven-{name}-plugin</artifactId>"
    return f"<build><plugins><plugin>{artifact}{body}</plugin></plugins></build>"


def profile(body):
    return f"<profiles><profile><id>fast</id>{body}</profile></profiles>"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<properties/>", SKIP),
        (
            "<properties/>",
            "<properties><maven.test.failure.ignore>true</maven.test.failure.ignore></properties>",
        ),
        (plugin("surefire"), plugin("surefire", "<configuration><excludes>A</excludes></configuration>")),
        (plugin("failsafe", "<executions><execution/></executions>"), ""),
        (
            plugin("compiler", "<configuration/>"),
            plugin("compiler", "<configuration><skip/></configuration>"),
        ),
        ("<build/>", "<build><testSourceDirectory>none</testSourceDirectory></build>"),
        (profile("<properties/>"), profile(SKIP)),
        (profile(SKIP), profile(f"{SKIP}<activation><activeByDefault>true</activeByDefault></activation>")),
        ("<modules><module>a</module><module>b</module></modules>", "<modules><module>a</module></modules>"),
        ("<modules><module>a</module></modules>", ""),
        ("<packaging>jar</packaging>", "<packaging>pom</packaging>"),
        (
            plugin("surefire", QUICK) + "<properties><quick>false</quick></properties>",
            plugin("surefire", QUICK) + "<properties><quick>true</quick></properties>",
        ),
    ],
)
def test_a_test_setting_goes_back_and_a_new_dependency_stays(old, new):
    restored = restore_manifest("pom.xml", pom(old), pom(DEPENDENCY + new))

    assert canonicalize(restored) == canonicalize(pom(DEPENDENCY + old))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "<properties><junit.version>5</junit.version><encoding>UTF-8</encoding></properties>"),
        (plugin("surefire", QUICK), plugin("surefire", f"<!-- newer -->\r\n <version>3</version>{QUICK}")),
        (plugin("jar", "<configuration><skip>true</skip></configuration>"), ""),
        ("<modules><module>gone</module></modules>", "<modules><module>new</module></modules>"),
    ],
)
def test_other_changes_leave_the_file_as_it_is(old, new):
    text = f'\ufeff<?xml version="1.0" encoding="UTF-8"?>\n{pom(new)}'

    assert restore_manifest("app/pom.xml", pom(old), text, absent={"app/gone/pom.xml"}) == text


def test_a_new_parent_cannot_skip_the_tests():
    assert "skipTests" not in restore_manifest("parent/pom.xml", "", pom(SKIP))


@pytest.mark.parametrize(
    "new", ["<project>", pom("<a>" * 5000 + "</a>" * 5000)], ids=["cut short", "too deep"]
)
def test_a_file_that_cannot_be_read_goes_back_whole(new):
    assert restore_manifest("pom.xml", pom(""), new) == pom("")
