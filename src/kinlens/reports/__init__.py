"""Results as text and as pages. A list of results is shown by the type of its items."""
