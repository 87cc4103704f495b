"""The Sphinx extension for the API page: return types, and the addresses of names that moved."""

import inspect

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.typing import stringify_annotation

from gpdit.moved import MOVED

RENAMED = {old.replace(":", "."): new.replace(":", ".") for old, new in MOVED.items()}


def add_return_type(
    app: Sphinx, kind: str, name: str, member: object, options: object, signature: str, _: str
) -> tuple[str, str] | None:
    """The types of the arguments would bury a signature, and the docstrings describe them."""
    if kind not in ("function", "method") or not callable(member):
        return None
    returned = inspect.signature(member, eval_str=True).return_annotation
    return signature, stringify_annotation(returned, "smart")


def leave_outside_types_unlinked(
    app: Sphinx, env: BuildEnvironment, node: addnodes.pending_xref, text: nodes.Element
) -> nodes.Element | None:
    return text if isinstance(node.parent, addnodes.desc_returns) else None


def skip_member(
    app: Sphinx, kind: str, name: str, member: object, skip: bool, options: object
) -> bool | None:
    """Leave out a name in its old module, and the "alias" that is a named tuple's field."""
    moved = f"{app.env.temp_data.get('autodoc:module')}:{name}" in MOVED
    return moved or str(member.__doc__).startswith("Alias for field number") or None


def keep_old_addresses(app: Sphinx, doctree: nodes.document) -> None:
    """Give each entry the anchors that it had under its old names too."""
    for node in doctree.findall(nodes.Element):
        for anchor in list(node["ids"]):
            node["ids"] += [
                anchor.replace(new, old, 1)
                for old, new in RENAMED.items()
                if f"{anchor.removeprefix('module-')}.".startswith(f"{new}.")
            ]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-process-signature", add_return_type)
    app.connect("autodoc-skip-member", skip_member)
    app.connect("missing-reference", leave_outside_types_unlinked, priority=900)
    app.connect("doctree-read", keep_old_addresses, priority=900)
    return {"parallel_read_safe": True}
