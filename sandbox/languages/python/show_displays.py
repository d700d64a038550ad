"""Has plt.show() and PIL's Image.show() make displays, in the image and in a run's own copies of those packages.

Usage: show_displays.py FOLDER-OF-PACKAGES
"""

import sys
from pathlib import Path

LAST_LINES = {
    "matplotlib/backends/backend_agg.py": '__import__("runmoat_figures").adopt(FigureCanvasAgg)',
    "PIL/ImageShow.py": 'def show(image, title=None, **_): return not __import__("runmoat_displays").display(image)',
}


def patch(folder: Path) -> None:
    for name, line in LAST_LINES.items():
        if (path := folder / name).is_file():
            source = path.read_bytes()
            path.unlink()  # an image shares its files with a cached copy, through hard links
            path.write_bytes(source + f"\n{line}\n".encode())


if __name__ == "__main__":
    patch(Path(sys.argv[1]))
