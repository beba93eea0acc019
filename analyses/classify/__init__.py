"""A classifier of any number of classes, with nested cross-validation and a rejection rule."""
