"use strict";
// The page holds each SVG once, in its image.
for (const link of document.querySelectorAll("[data-same-as-image]")) {
  link.href = link.closest("figure").querySelector("img").src;
  link.hidden = false;
}

// Paper cannot be unfolded.
window.addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details.printed")) details.open = true;
});
