"""One run of a build, apart from SCons: what is stale, what runs, and what came of it."""
