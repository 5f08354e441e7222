package resident

// unmapProgram leaves the program's pages to the system.
func unmapProgram() {}
