#!/bin/bash
# Has plt.show() and PIL's Image.show() make displays. Usage: show-displays.sh FOLDER-OF-PACKAGES
# sed replaces each file, which an image may share with a cached copy.
set -euo pipefail

append() {
    [ ! -f "$1" ] || sed -i "\$a $2" "$1"
}

append "$1/matplotlib/backends/backend_agg.py" '__import__("runmoat_figures").adopt(FigureCanvasAgg)'
append "$1/PIL/ImageShow.py" 'def show(image, title=None, **options): return not __import__("runmoat_displays").display(image)'
