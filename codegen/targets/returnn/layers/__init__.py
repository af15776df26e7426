"""One file for each family of classes. They are found automatically."""
