// On a narrow screen the side panels slide over the chat.

import { $ } from "./dom.js";

let opener = null;

function setOpen(isOpen) {
  $(opener.getAttribute("aria-controls")).classList.toggle("open", isOpen);
  document.querySelector("main").inert = isOpen;
}

export function closeDrawer() {
  if (!opener) return;
  setOpen(false);
  opener.focus();
  opener = null;
}

export function setUpDrawers() {
  for (const each of document.querySelectorAll("[aria-controls]")) {
    each.onclick = () => {
      opener = each;
      setOpen(true);
      $(each.getAttribute("aria-controls")).focus();
    };
  }
  for (const each of document.querySelectorAll(".close")) each.onclick = closeDrawer;
  addEventListener("keydown", ({ key }) => key === "Escape" && closeDrawer());
  // The widths at which layout.css turns a drawer into a column.
  for (const width of [760, 1120]) matchMedia(`(min-width: ${width}px)`).onchange = closeDrawer;
}
