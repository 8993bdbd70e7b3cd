"""What a result needs besides the graph's nodes: its turns as a file, room on disk, and what is worth showing."""
