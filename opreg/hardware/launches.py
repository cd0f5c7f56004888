"""What holds for every launch of a kernel."""

# The launch interface takes a block count of 16 bits.
MAX_BLOCKS = 65535
