"""Walls and doors from pictures: images, PDF pages, SVG and robots' occupancy maps.

`files` loads one as pixels. `ink` parts what is drawn from the background, `strokes` turns that
into straight lines, `styles` finds how walls are drawn, `walls` picks them, `swings` finds the
door symbols, and `windows` the windows. `recognition` runs these steps. `vectors` reads the exact
lines of PDF and SVG, and `reader` gives shapes as the DXF reader does.
"""
