"""Has matplotlib's figures become displays. Its backend Agg, which draws without a window, imports this."""

import atexit
import functools
import io
import weakref
from typing import Any

import runmoat_displays
from matplotlib._pylab_helpers import Gcf  # type: ignore[import-not-found]
from matplotlib.backend_bases import FigureCanvasBase, FigureManagerBase  # type: ignore[import-not-found]

# Drawing takes the program's own time, which one that never closes its figures has not allowed for.
MOST_AT_EXIT = 20

saved: "weakref.WeakSet[Any]" = weakref.WeakSet()
shown_by_hand: "weakref.WeakSet[Any]" = weakref.WeakSet()
last_closed: Any = None


def is_blank(figure: Any) -> bool:
    return len(figure.get_children()) <= 1  # its background


def publish(figure: Any) -> None:
    if runmoat_displays.are_wanted():
        png = io.BytesIO()
        FigureCanvasBase.print_figure(figure.canvas, png, format="png", bbox_inches="tight")
        runmoat_displays.publish({"text/plain": repr(figure).encode(), "image/png": png.getvalue()})


def show(figure: Any) -> None:
    publish(figure)
    shown_by_hand.add(figure)


def show_and_close_all() -> None:
    """They close as they would when their windows do, so that the next plot starts a new figure."""
    global last_closed
    last_closed = Gcf.get_active() and Gcf.get_active().canvas.figure
    figures = [manager.canvas.figure for _, manager in sorted(Gcf.figs.items())]
    Gcf.destroy_all()
    for figure in figures:
        if figure not in shown_by_hand and not is_blank(figure):
            publish(figure)


@atexit.register
def show_unseen() -> None:
    figures = [manager.canvas.figure for _, manager in sorted(Gcf.figs.items())]
    for figure in [f for f in figures if f not in saved and f not in shown_by_hand and not is_blank(f)][:MOST_AT_EXIT]:
        publish(figure)


class FigureManager(FigureManagerBase):  # type: ignore[misc]
    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        if block is not False:  # an animation goes on drawing in its figure, which is shown at the end
            show_and_close_all()

    def show(self) -> None:
        show(self.canvas.figure)


def adopt(canvas_class: Any) -> None:
    @functools.wraps(FigureCanvasBase.print_figure)
    def print_figure(canvas: Any, *arguments: Any, **options: Any) -> Any:
        # plt.savefig() after plt.show() means the figure that was shown, though pyplot has made a new one.
        if last_closed and is_blank(canvas.figure) and Gcf.get_active() is canvas.manager:
            canvas = last_closed.canvas
        saved.add(canvas.figure)
        return FigureCanvasBase.print_figure(canvas, *arguments, **options)

    canvas_class.manager_class = FigureManager
    canvas_class.print_figure = print_figure
