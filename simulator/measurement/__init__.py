"""From a radio map to scans: doors in motion, noise, devices and people.

`dataset.generate` lays out the `receivers` (at `points`, or on `walks`) and cuts their scans into
lazy `blocks`. A block traces its `links`, or takes them from a `shared_trace`, and reads the doors
and outages from the `timeline`. It adds each link's `fields` and the shadows of `people`, and turns
the power into the `readings` of `devices`. All `randomness` is keyed, so no block depends on
another.
"""
