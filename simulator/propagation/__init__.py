"""From a scenario to its radio map, traced once for every door state.

`radio_map.trace` is the way in. `packed` turns the scenario into arrays: its sheets (`layout`),
their `edges`, and tables of what `slabs` of each of the `materials` pass and reflect. `engine` then
runs the stages for each access point:

1. `ray_tree` traces `beams` in the plan. Each carries its power by `elevation_bins`, and weak ones
   end by Russian roulette (`pruning`).
2. `reception` collects the beams at the receivers, with their `floor_images`.
3. `direct` adds the `straight` ray and the waves of `diffraction`.
4. `terms` compresses each link's `paths` by the doors that they need (`door_sets`).

`lookup` sums the terms for any door state, and `explain` lists one link's paths. `sionna` exports
the scenario for cross-checking.
"""
