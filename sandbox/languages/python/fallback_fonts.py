# This is appended to matplotlib's font_manager.py when the image is built.


def _add_fallback_fonts() -> None:
    """Has all text fall back on these fonts, whichever ones a program or a style has chosen."""
    import sys

    scripts = "Thai Devanagari Bengali Tamil Telugu Gujarati Gurmukhi Kannada Malayalam Sinhala Khmer Myanmar Ethiopic"
    fallbacks = [
        "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc",
        *(f"/usr/share/fonts/truetype/noto/NotoSans{script}-Regular.ttf" for script in scripts.split()),
        "/usr/share/fonts/truetype/ancient-scripts/Symbola_hint.ttf",
    ]
    manager = sys.modules[__name__].FontManager
    find = manager._find_fonts_by_props

    def find_with_fallbacks(*arguments: object, **options: object) -> list[str]:
        found: list[str] = find(*arguments, **options)
        is_for_metrics = options.get("fontext") == "afm"
        return found if is_for_metrics else found + [path for path in fallbacks if path not in found]

    manager._find_fonts_by_props = find_with_fallbacks


_add_fallback_fonts()
