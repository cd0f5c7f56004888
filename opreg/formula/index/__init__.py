"""The index IR: what a formula computes, as kernels whose loads and stores have an index for each axis.

ir         the data: Axis, Index, Access, and the kernels Nest, Sort, IndexCheck and Contract
rows       writes a value of the tensor graph at an index, and says where it must be cut
scheduler  cuts a formula into kernels, and joins those that can be one
contract   the same for products, with their prologues and epilogues
verify     checks a schedule; `text` prints it
"""
