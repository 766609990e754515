"""Split Go, Rust and Java into their definitions, and any other language in a plain way."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from orbit_loop.gate.test_code.definitions import (
    Body,
    CodePart,
    Definition,
    Nesting,
    code_in,
    field_text,
    fields,
    statement,
)

_GO_TEST = re.compile(r"(Test|Benchmark|Example|Fuzz)(?![a-z]|Main$)")
_GO_OUTPUT = re.compile(r"(?is)//\s*(unordered )?output:.*")
_RUST_TEST = re.compile(r"#\[\s*(\w+::)*(test|rstest|test_case|bench|quickcheck|\w+_test)\b")
_RUST_TESTS_ONLY = re.compile(r"#\[\s*cfg\((all\()?test\b")
_RUST_HARMLESS = re.compile(r"#!?\[\s*(allow|warn|deny|doc|rustfmt|cfg\(test\))")
_TEST_ANNOTATION = re.compile(r"[@\[]([\w.]+\.)?(\w*Test|TestFactory|TestTemplate|Fact|Theory|Property)\b")
_TEST_NAME = re.compile(r"(?i)test|.*_test$")
_IMPORT = re.compile(r"import|include|package|using_|namespace_use|php_tag")
_CONTAINER = re.compile(
    r"(class|interface|enum|record|namespace|object)_(declaration|definition)|class|module"
)
_RUNS_A_TEST = re.compile(r"(?i)(\w*test\w*\(\)|\w*(run|add)\w*\([\w\s,&\"]*test[\w\s,&\"]*\));")


def split_go(body: Body) -> Iterator[Definition | Body]:
    nesting = body.nesting
    for node in body.statements:
        kind = node.kind()
        name = field_text(node, "name")
        if kind in ("package_clause", "import_declaration"):
            yield Definition(CodePart.IMPORT, nesting, "", [node])
        elif kind in ("var_declaration", "const_declaration", "type_declaration", "var_spec_list"):
            yield Body(code_in(node), nesting)
        elif not name:
            yield statement(node, nesting)
        else:
            receiver = re.findall(r"\w+", field_text(node, "receiver").partition("[")[0])
            owner = nesting.inside("".join(receiver[-1:]))
            if nesting.in_tests and node.field("body") and _GO_TEST.match(name):
                yield Definition(
                    CodePart.TEST, owner, name, [node], set(fields(node, "name")), detail=_output(node)
                )
            else:
                yield Definition(CodePart.HELPER, owner, name, [node])


def _output(function: SgNode) -> str:
    output = _GO_OUTPUT.search(function.text())
    if not output or not field_text(function, "name").startswith("Example"):
        return ""
    return " ".join(output[0].split())


def split_rust(body: Body) -> Iterator[Definition | Body]:
    outer = body.nesting
    attributes: list[SgNode] = []
    for node in body.statements:
        if node.kind() == "attribute_item":
            attributes.append(node)
        elif node.kind() != "inner_attribute_item":
            yield from _rust_item(node, attributes, outer)
            attributes = []
        elif not _RUST_HARMLESS.match(node.text()):
            outer = outer.inside(condition=statement(node, outer))


def _rust_item(node: SgNode, attributes: list[SgNode], nesting: Nesting) -> Iterator[Definition | Body]:
    is_test = any(_RUST_TEST.match(attribute.text()) for attribute in attributes)
    if is_test or any(_RUST_TESTS_ONLY.match(attribute.text()) for attribute in attributes):
        nesting = nesting._replace(in_tests=True)
    nodes = [*[attribute for attribute in attributes if not _RUST_HARMLESS.match(attribute.text())], node]
    name = field_text(node, "name")
    if node.kind() in ("use_declaration", "extern_crate_declaration"):
        yield Definition(CodePart.IMPORT, nesting, "", [node])
    elif node.kind() == "mod_item":
        header = Definition(CodePart.HEADER, nesting, name, nodes, set(fields(node, "name", "body")))
        if not node.field("body"):
            yield Definition(CodePart.HELPER, nesting, name, nodes)
        for items in fields(node, "body"):
            yield Body(code_in(items), nesting.inside(name, header if nodes[1:] else None))
    elif node.kind() == "impl_item" and not node.field("trait"):
        owner = field_text(node, "type").partition("<")[0]
        for items in fields(node, "body"):
            yield Body(code_in(items), nesting.inside(owner))
    elif node.kind() == "impl_item":
        owner = field_text(node, "type").partition("<")[0]
        yield Definition(CodePart.HELPER, nesting.inside(owner), f"impl {field_text(node, 'trait')}", nodes)
    elif is_test:
        yield Definition(CodePart.TEST, nesting, name, nodes, set(fields(node, "name")))
    elif name:
        yield Definition(CodePart.HELPER, nesting, name, nodes)
    else:
        yield statement(node, nesting)


def split_plain(body: Body) -> Iterator[Definition | Body]:
    """Serve Java, and the languages that have no rules of their own, by what most grammars share."""
    nesting = body.nesting
    for node in body.statements:
        kind = node.kind()
        name = _declared_name(node)
        blocks = fields(node, "body") or [child for child in node.children() if child.kind() == "class_body"]
        is_prototype = kind == "declaration" and node.find(kind="function_declarator") is not None
        if _IMPORT.search(kind) or is_prototype:
            yield Definition(CodePart.IMPORT, nesting, "", [node])
        elif _CONTAINER.fullmatch(kind) and blocks:
            header = Definition(CodePart.HEADER, nesting, name, [node], {*blocks, *fields(node, "name")})
            yield header
            yield Body(code_in(blocks[0]), nesting.inside(name, header))
        elif not name:
            yield statement(node, nesting)
        elif nesting.in_tests and re.search("function|method", kind):
            yield from _plain_function(node, name, blocks, nesting)
        else:
            yield Definition(
                CodePart.HELPER, nesting, name, [node], binds=name if nesting.language == "bash" else ""
            )


def _plain_function(node: SgNode, name: str, blocks: list[SgNode], nesting: Nesting) -> Iterator[Definition]:
    binds = name if nesting.language in ("bash", "ruby") else ""
    preamble = "".join(
        child.text() for child in node.children() if child.kind() in ("modifiers", "attribute_list")
    )
    if _TEST_ANNOTATION.search(preamble):
        yield Definition(CodePart.TEST, nesting, name, [node], set(fields(node, "name")))
    elif re.fullmatch(r"TEST(_\w+)?", name):  # a macro, whose arguments are the name
        words = re.findall(r"\w+", field_text(node, "declarator"))
        yield Definition(CodePart.TEST, nesting, ".".join(words[1:]), [node])
    elif _TEST_NAME.match(name):
        yield Definition(CodePart.TEST, nesting, name, [node], set(_name_nodes(node)), binds)
    else:
        # C has no discovery, so each new test needs a new line in `main`.
        calls = [line for block in blocks for line in code_in(block) if _runs_a_test(line.text())]
        yield Definition(CodePart.HELPER, nesting, name, [node], set(calls), binds)
        for call in calls:
            yield statement(call, nesting.inside(name))


def _runs_a_test(line: str) -> bool:
    return len(line) < 200 and bool(_RUNS_A_TEST.fullmatch(line))


def _name_nodes(node: SgNode) -> list[SgNode]:
    if node.kind() == "command":
        return []
    inner = node
    while not inner.field("name") and inner.field("declarator"):
        inner = fields(inner, "declarator")[0]
    if inner != node and inner.is_leaf():
        return [inner]
    if node.kind().endswith("_declaration") and not inner.field("name"):  # Kotlin's grammar has no fields
        return [child for child in node.children() if child.kind().endswith("identifier")][:1]
    return fields(inner, "name")


def _declared_name(node: SgNode) -> str:
    return "".join(name.text() for name in _name_nodes(node)[:1])
