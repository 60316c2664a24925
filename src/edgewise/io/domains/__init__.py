"""Data that is not a graph until edges are made for it: molecules, meshes and points."""
