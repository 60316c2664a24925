"""What every picture and page shares. Matplotlib and igraph load only when something is drawn."""
