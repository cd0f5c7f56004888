"""The tests of each backend. This file lets them import one another's helpers as `plugins.NAME`."""
