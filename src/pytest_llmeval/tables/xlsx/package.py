"""Open, change and save a workbook, which is a zip file of XML parts."""

from __future__ import annotations

import io
import itertools
import posixpath
import re
import zipfile
from collections.abc import Sequence
from typing import IO, NamedTuple, NoReturn
from urllib.parse import unquote
from xml.dom import minidom
from xml.dom.minidom import Element

from ...core.errors import SetupError
from ..grid import MAX_UNPACKED_BYTES

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_STRICT_RELATIONS = "http://purl.oclc.org/ooxml/officeDocument/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"
_TYPES = "[Content_Types].xml"
_WORKBOOK_ORDER = (
    *("fileVersion", "fileSharing", "workbookPr", "AlternateContent", "revisionPtr", "workbookProtection", "bookViews"),
    *("sheets", "functionGroups", "externalReferences", "definedNames", "calcPr"),
)
# for a part that is parsed into a tree, which is every part except the cells and their texts
_MAX_TREE_BYTES = 30_000_000


class Sheet(NamedTuple):
    """A worksheet, and the part that holds its cells."""

    name: str
    part: str
    hidden: bool


class Package:
    """An open workbook. Parts that are not edited are saved unchanged."""

    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        # zipfile never reads beyond the size that an entry declares.
        if sum(entry.file_size for entry in self._zip.infolist()) > MAX_UNPACKED_BYTES:
            raise SetupError(
                f"the workbook's unpacked size is more than {MAX_UNPACKED_BYTES // 10**6} MB. Copy the sheets with "
                "prompts to a new file."
            )
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in self._zip.infolist()}
        self._trees: dict[str, Element] = {}
        self._written: dict[str, bytes | None] = {}
        self.workbook = self.related("", "officeDocument")[0]
        self.namespace = self.tree(self.workbook).namespaceURI
        self._relation_namespace = _RELATIONS if self.namespace == MAIN else _STRICT_RELATIONS

    def open(self, part: str) -> IO[bytes]:
        """Open a part for reading."""
        written = self._written.get(part)
        return self._zip.open(self._entries[part.lower()]) if written is None else io.BytesIO(written)

    def read(self, part: str) -> bytes:
        """Return a part's bytes."""
        with self.open(part) as file:
            return file.read()

    def write(self, part: str, data: bytes) -> None:
        """Replace a part's bytes."""
        self._written[part] = data

    def tree(self, part: str) -> Element:
        """Return a part as a tree. Changes to the tree are saved."""
        if part not in self._trees:
            with self.open(part) as file:
                self._trees[part] = parse(file.read(_MAX_TREE_BYTES + 1))
        return self._trees[part]

    def section(self, name: str) -> Element:
        """Return a child of the workbook's own element, adding it if it is missing."""
        return section(self.tree(self.workbook), name, _WORKBOOK_ORDER[: _WORKBOOK_ORDER.index(name)])

    def related(self, source: str, kind: str) -> list[str]:
        """Return the parts of this kind that `source` links to."""
        return list(self._relations(source, kind).values())

    def sheets(self) -> list[Sheet]:
        """Return the sheets that have cells."""
        parts = self._relations(self.workbook, "worksheet")
        sheets = []
        for sheet in descendants(self.tree(self.workbook), "sheet"):
            relation = next(value for name, value in sheet.attributes.items() if name.endswith(":id"))
            if relation in parts:
                hidden = sheet.getAttribute("state") not in ("", "visible")
                sheets.append(Sheet(sheet.getAttribute("name"), parts[relation], hidden))
        return sheets

    def add_part(self, kind: str, xml: str) -> tuple[str, str]:
        """Add a part to the workbook, and return its name and the id of the relation to it."""
        relations = self.tree(_relations_part(self.workbook))
        taken = " ".join([*self._entries, *self._written, relations.toxml()])
        # Some programs look for styles.xml, whatever the relations say.
        name = kind if kind == "styles" else next(n for i in itertools.count(1) if (n := f"llmeval{i}") not in taken)
        part = posixpath.join(posixpath.dirname(self.workbook), f"{name}.xml")
        self.write(part, xml.encode())
        add(relations, "Relationship", Id=name, Type=f"{self._relation_namespace}/{kind}", Target=f"{name}.xml")
        add(self.tree(_TYPES), "Override", PartName=f"/{part}", ContentType=_CONTENT_TYPE.format(kind))
        return part, name

    def add_sheet(self, name: str, xml: str) -> Sheet:
        """Add a worksheet after the others."""
        part, relation = self.add_part("worksheet", xml)
        (sheets,) = descendants(self.tree(self.workbook), "sheets")
        number = max((int(sheet.getAttribute("sheetId")) for sheet in children(sheets)), default=0) + 1
        sheet = add(sheets, "sheet", name=name, sheetId=number)
        sheet.setAttribute("xmlns:r", self._relation_namespace)
        sheet.setAttribute("r:id", relation)
        return Sheet(name, part, hidden=False)

    def remove_parts(self, kind: str) -> None:
        """Remove the workbook's parts of this kind, and the links to them."""
        for relation, part in self._relations(self.workbook, kind).items():
            self._written[part] = None
            listings = ((_relations_part(self.workbook), "Id", relation), (_TYPES, "PartName", f"/{part}"))
            for listing, attribute, value in listings:
                for entry in children(self.tree(listing)):
                    if entry.getAttribute(attribute) == value:
                        self.tree(listing).removeChild(entry)

    def to_bytes(self) -> bytes:
        """Return the workbook as a file's bytes."""
        changed = self._written | {part: serialise(tree) for part, tree in self._trees.items()}
        names = {key: entry.filename for key, entry in self._entries.items()} | {part.lower(): part for part in changed}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            for key, name in names.items():
                data = changed[name] if name in changed else self._zip.read(self._entries[key])
                if data is not None:
                    archive.writestr(name, data)
        return buffer.getvalue()

    def _relations(self, source: str, kind: str) -> dict[str, str]:
        """Return the parts of this kind that `source` links to, by the id of the relation."""
        if _relations_part(source).lower() not in self._entries:
            return {}
        folder = posixpath.join("/", posixpath.dirname(source))
        targets = {
            link.getAttribute("Id"): unquote(link.getAttribute("Target"))
            for link in children(self.tree(_relations_part(source)))
            if link.getAttribute("Type").endswith(f"/{kind}")
        }
        return {key: posixpath.normpath(posixpath.join(folder, target))[1:] for key, target in targets.items()}


def empty_package(*, macros: bool) -> Package:
    """Return a workbook with no sheets.

    Excel refuses a file whose content type does not match its extension, so an .xlsm needs `macros`.
    """
    kind = "application/vnd.ms-excel.sheet.macroEnabled.main+xml" if macros else _CONTENT_TYPE.format("sheet.main")
    parts = {
        _TYPES: f'<Types xmlns="{_PACKAGE}/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{kind}"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{_PACKAGE}/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONS}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}"><sheets/></workbook>',
        "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_PACKAGE}/relationships"/>',
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return Package(buffer.getvalue())


def _relations_part(source: str) -> str:
    """Return the name of the part that lists the relations of `source`."""
    folder, name = posixpath.split(source)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def refuse_doctype(*_: object) -> NoReturn:
    """Refuse XML that declares a document type."""
    raise ValueError("a workbook must not declare a document type, because its entities could expand without limit")


def parse(xml: bytes) -> Element:
    """Parse XML with minidom, which keeps prefixes and namespace declarations as they are, as Excel needs."""
    if len(xml) > _MAX_TREE_BYTES:
        raise SetupError(
            f"the workbook's formatting is larger than {_MAX_TREE_BYTES // 10**6} MB. Copy the cells to a new file."
        )
    if b"<!DOCTYPE" in xml.replace(b"\0", b""):
        refuse_doctype()
    root = minidom.parseString(xml).documentElement
    assert root
    return root


def serialise(root: Element) -> bytes:
    """Return a tree as the bytes of an XML file."""
    # Before Python 3.13 minidom writes a line break in an attribute as it is, where it would be read as a space.
    xml = re.sub(r"<[^>\n]*\n[^>]*>", lambda tag: tag[0].replace("\n", "&#10;"), root.toxml())
    return f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{xml}'.encode()


def children(parent: Element, name: str | None = None) -> list[Element]:
    """Return the child elements, or only those of this name."""
    return [node for node in parent.childNodes if isinstance(node, Element) and name in (None, node.localName)]


def descendants(parent: Element, name: str) -> list[Element]:
    """Return the elements of this name at any depth."""
    return list(parent.getElementsByTagNameNS(parent.namespaceURI or "*", name))


def add(parent: Element, tag: str, /, **attributes: object) -> Element:
    """Append a new element in the parent's namespace."""
    assert parent.ownerDocument
    element = parent.ownerDocument.createElementNS(
        parent.namespaceURI, f"{parent.prefix}:{tag}" if parent.prefix else tag
    )
    for name, value in attributes.items():
        element.setAttribute(name, str(value))
    parent.appendChild(element)
    return element


def set_text(element: Element, text: str) -> None:
    """Give an empty element its text."""
    assert element.ownerDocument
    element.appendChild(element.ownerDocument.createTextNode(text))


def section(parent: Element, name: str, after: Sequence[str] = ()) -> Element:
    """Return the child of this name, adding it if it is missing.

    A new one goes behind those named in `after`, since Excel refuses any other order.
    """
    if found := children(parent, name):
        return found[0]
    following = next((child for child in children(parent) if child.localName not in after), None)
    element = add(parent, name)
    parent.insertBefore(element, following)
    return element
