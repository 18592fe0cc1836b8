"""What the simulator and the localizers must share, since neither may import the other."""
