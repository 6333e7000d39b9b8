"""Jones and Rehg (2002): from a pixel's colour to skin, to regions, to a tag for the photo."""
