"""JUnit XML: one test case a model, because GitLab shows only one of several with the same name."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mdpsym.render.ci.common import all_notes, printable_lines
from mdpsym.results.check import Check

_TAGS = {"fail": "failure", "error": "error"}


def render(check: Check, verbose: bool) -> str:
    count = check.summary
    totals = {
        "name": "mdpsym",
        "tests": str(len(check.results) + count.skipped),
        "failures": str(count.failed),
        "errors": str(count.errors),
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped=str(count.skipped))
    for result in check.results:
        place = {"file": result.source} if result.path else {}
        case = _add(suite, "testcase", classname="mdpsym", name=result.source, **place)
        if result.findings:
            lead = next(found for found in result.findings if found.status == result.status)
            body = "\n".join(f"[{found.rule}] {found.message}" for found in result.findings)
            _add(case, _TAGS[result.status], body, type=lead.rule, message=lead.message)
    for entry in check.skipped:
        _add(_add(suite, "testcase", classname="mdpsym", name=entry.source), "skipped", message=entry.reason)
    if notes := [note.message for note in all_notes(check, verbose)]:
        _add(suite, "system-out", "\n".join(notes))
    indent(root)
    # A parser reads a bare carriage return as a line feed, and ElementTree escapes it only in attributes.
    xml = tostring(root, encoding="unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    """XML 1.0 has no way at all to write most control characters."""
    element = SubElement(parent, tag, {key: printable_lines(value) for key, value in attributes.items()})
    element.text = printable_lines(text)
    return element
