"""A floor plan editor in the browser, with a live radio map.

The page in `static` holds the scenario as plain tables, and does all the editing. `server` lets
only that page through to `actions`, which trace a map (`live_map`), describe the forms (`fields`),
read the pictures (`pictures`) and save the one file (`document`).
"""

from doorwave.editor.server import edit

__all__ = ["edit"]
