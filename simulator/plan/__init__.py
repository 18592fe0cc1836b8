"""The geometry of a floor plan: its walls, storeys and heights, and importing it from drawings."""
