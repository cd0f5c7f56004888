"""A NumPy interpreter for the dialect of tile-ai/tilelang-ascend. Builds never import it.

`parse` turns a kernel's source into a function that `launch` runs once for every core. The primitives
(`copies`, `cube`, `tile`, `sync`) reach memory only through `Core.read` and `Core.write`, which is where
unwritten memory and races are found. `package` presents all this under the name `tilelang`.
"""
