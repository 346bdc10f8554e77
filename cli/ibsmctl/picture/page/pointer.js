// The mouse in the picture: a drag pans it, and a click picks what is under the pointer.

const DRAG_PIXELS = 4;

// A finger pans by itself, and the browser then cancels the pointer.
function listenToPointer(drawing, onClick) {
  const { root, viewport } = drawing;
  const pointAt = ({ clientX, clientY }) => {
    const { left, top } = root.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  let press = null;

  root.addEventListener("pointerdown", ({ button, clientX, clientY, target }) => {
    if (button) return;
    press = { clientX, clientY, target, left: viewport.scrollLeft, top: viewport.scrollTop };
  });
  root.addEventListener("pointermove", (event) => {
    if (press && !event.buttons) press = null;
    if (!press) return;
    const [right, down] = [event.clientX - press.clientX, event.clientY - press.clientY];

    if (!press.isDrag && Math.hypot(right, down) < DRAG_PIXELS) return;
    press.isDrag = true;
    root.setPointerCapture(event.pointerId);
    viewport.scrollTo(press.left - right, press.top - down);
  });
  root.addEventListener("pointerup", (event) => {
    if (press && !press.isDrag) onClick(press.target.closest("[data-guid]"), pointAt(event));
    press = null;
  });
  root.addEventListener("pointercancel", () => { press = null; });
}
