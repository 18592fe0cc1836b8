"""From a radio map to scans: doors in motion, noise, devices and people."""
