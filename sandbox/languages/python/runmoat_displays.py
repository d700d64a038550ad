"""Shows values as rows of runmoat.displays, by Jupyter's conventions. docs/sessions.md gives the file's format."""

import os
import sys

DISPLAYS = "/build/displays"
METHODS = {
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "image/svg+xml": "_repr_svg_",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "application/json": "_repr_json_",
    "application/javascript": "_repr_javascript_",
    "application/pdf": "_repr_pdf_",
}
BINARY_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
MEDIA_TYPE_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789.+-/")


def are_wanted() -> bool:
    """They are not, for example, from a solution that is being graded."""
    return os.path.exists(DISPLAYS)


def publish(forms: dict[str, bytes]) -> None:
    """Shows one thing, given by media type. It takes one write, so that processes' displays do not mix."""
    head = " ".join(f"{media_type} {len(data)}" for media_type, data in forms.items())
    if are_wanted():
        with open(DISPLAYS, "ab", buffering=0) as file:
            file.write(b"".join([head.encode(), b"\n", *forms.values()]))


def ask(value: object, name: str, **options: None) -> object:
    """The method is looked for on the class, since a mock or a proxy claims to have every one."""
    if not callable(getattr(type(value), name, None)):
        return None
    try:
        answer = getattr(value, name)(**options)
    except NotImplementedError:
        return None
    except Exception as error:
        print(f"{type(value).__name__}.{name} failed: {error!r}", file=sys.stderr)
        return None
    return answer[0] if isinstance(answer, tuple) and answer else answer  # the second of a pair is metadata


def as_bytes(media_type: str, data: object) -> bytes:
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    if not isinstance(data, str):
        import json

        return json.dumps(data, default=str).encode()
    if media_type in BINARY_TYPES:
        import binascii

        return binascii.a2b_base64(data)
    return data.encode(errors="backslashreplace")


def forms_of(value: object) -> dict[str, bytes]:
    bundle = ask(value, "_repr_mimebundle_", include=None, exclude=None)
    forms = {str(name).lower(): data for name, data in bundle.items()} if isinstance(bundle, dict) else {}
    for media_type, name in METHODS.items():
        if media_type not in forms and not (media_type == "image/jpeg" and forms.get("image/png")):
            forms[media_type] = ask(value, name)
    forms = {"text/plain": forms.pop("text/plain", None) or repr(value), **forms}
    return {
        media_type: as_bytes(media_type, data)
        for media_type, data in forms.items()
        if data is not None and media_type.count("/") == 1 and MEDIA_TYPE_CHARACTERS.issuperset(media_type)
    }


def display(*values: object) -> None:
    """Shows each value, in every form that it offers."""
    for value in values:
        if "matplotlib.figure" in sys.modules and isinstance(value, sys.modules["matplotlib.figure"].Figure):
            import runmoat_figures

            runmoat_figures.show(value)
        else:
            publish(forms_of(value))
