"""From the vectors of a pair or a trio to one score. Higher always means more alike."""
