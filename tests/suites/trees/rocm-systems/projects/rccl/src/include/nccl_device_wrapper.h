#error "This is the staged copy, which can be stale."
