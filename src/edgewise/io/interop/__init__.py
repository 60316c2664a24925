"""To and from other libraries' graphs, keeping ids. Each library loads only when it is used."""
