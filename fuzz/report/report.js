// @ts-check
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

/**
 * Selects the command too, since a browser may deny a local file the clipboard.
 * @param {Element} command
 * @param {HTMLButtonElement} button
 */
async function copy(command, button) {
  getSelection()?.selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 3000);
}

for (const button of document.querySelectorAll("button")) {
  const command = button.previousElementSibling;
  if (command) button.addEventListener("click", () => copy(command, button));
}

// A link to a finding opens it.
document.getElementById(location.hash.slice(1))?.setAttribute("open", "");
