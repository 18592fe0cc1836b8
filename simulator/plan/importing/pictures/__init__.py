"""Walls and doors from pictures: images, PDF pages, SVG and robots' occupancy maps.

`files` loads one as pixels. `ink` parts what is drawn from the background, `strokes` turns that
into straight lines, `walls` picks the walls among them, and `swings` finds the door symbols.
`recognition` runs these steps, and gives shapes as the DXF reader does.
"""
