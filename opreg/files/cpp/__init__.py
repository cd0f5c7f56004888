"""The one reader of C++. The host model's driver imports it without `site`, so it uses only the standard library.

lexer         a file's text -> its directives, and tokens that know their place
code          a run of tokens: brackets, calls and sequences
integers      constant expressions
macros        definitions, and their expansion
preprocessor  files -> the code that a compiler could see
kernels       what Ascend C adds: `__global__` functions, and the cores that they run on
"""
