#error "the host model has no SIMT interfaces"
