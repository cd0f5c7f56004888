"""Sizes that the kernels, their descriptions and the shape rules share.

include/opreg/kinds/config.h has the same sizes, and a test compares the two.
"""

from opreg.hardware import archs_with

# The lanes of one vector call. With it, every kernel fits the 192 KiB UB of Atlas A2, less the 8 KiB of Select.
TILE = 2048
# One of the two buffers through which gather and index_select see their input.
WINDOW_BYTES = 44 * 1024
# The input elements, padding included, that a pooling tile reads at once.
PATCH = 4096

# Positions within a row are int32 lanes, and the bits above them hold a sign or keep a sum from overflowing.
MAX_SORTED = 2**30
MAX_POOLED = 2**29

ARCHS = archs_with(lambda each: each.sort32 and each.data_copy_pad)
