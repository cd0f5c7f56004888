"""The tile IR: how a formula runs on a vector unit, as instructions on registers in UB.

A backend gives a `Target`, which is a table of its instructions, and prints the steps that these passes make:

    legalise    expands the functions that the table lacks
    guards      finds the conditions on scalars under which each value is needed
    build       chooses an instruction for each node, and routes casts
    improve     reads rows with a stride of 0, skips absent inputs, keeps float16, and fuses
    scalars     lists the values to compute once, before any tile
    allocate    gives registers their places in UB
    banks       keeps the sources of an instruction in different banks
    verify      checks the steps; `text` prints them
"""
