"""CSV files: their header, their quotes, and the blocks in which workers read them."""
