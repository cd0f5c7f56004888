# Product quantisation: the squared distance from each slice of a query to every code of that slice's codebook.
# A row of A is the whole query and a row of B is one code, so Ka differs from Kb.
# The square is expanded, so a distance is within 2^-20 of the sum of (|q| + |c|)^2, and one near 0 may be negative.
backend: ascendc
inputs:
  query: {shape: [batch, subspaces * sub]}
  codebook: {shape: [subspaces, codes, sub]}
outputs:
  distances: {shape: [batch, subspaces, codes]}
dtypes: [float32]
require: [1 <= sub <= 128, subspaces * sub <= 65535, subspaces * codes < 2147483648, batch < 2147483648]
kernel:
  source: kernel.asc
  args: [query, codebook, distances, workspace, batch, subspaces, codes, sub]
  blocks: min(cores, ceil_div(subspaces * ceil_div(batch, 64) * ceil_div(codes, 128), 2))
  workspace: 0  # only the system's, through which vector cores call the cube
profiles:
  default:
    matmuls:
      dot:
        mode: norm
        transpose_b: true
        single_core: [64, 128, 128]
        single_shape: ["min(batch, 64)", "min(codes, 128)", sub]
        typical: [64, 128, 32]
reference: reference.py:distances
cases:
  - {batch: 64, subspaces: 4, codes: 128, sub: 32}
  - {batch: 1, subspaces: 1, codes: 1, sub: 1}
  - {batch: 70, subspaces: 3, codes: 131, sub: 13}
  - {batch: 129, subspaces: 8, codes: 257, sub: 8}
  - {batch: 64, subspaces: 2, codes: 128, sub: 1}  # some codes all but equal the query
  - {batch: 5, subspaces: 2, codes: 300, sub: 100}
  - {batch: 65, subspaces: 2, codes: 17, sub: 128}
  - {batch: 3, subspaces: 145, codes: 5, sub: 32}  # at least three tiles for every vector core
  - {batch: 1, subspaces: 1, codes: 32771, sub: 16}  # offsets past 16 bits
  - {batch: 1, subspaces: 32771, codes: 1, sub: 1}
  - {batch: 32771, subspaces: 1, codes: 1, sub: 16}
