"""R's number formatter and layouts. Everything here returns text and prints nothing."""
