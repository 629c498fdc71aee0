"""One reader interface, and a module for each genotype format."""
