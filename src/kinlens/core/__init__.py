"""Array types, the runtime configuration, the parallel map and result serialization."""
