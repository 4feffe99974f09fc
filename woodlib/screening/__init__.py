"""What the pictures say about a collection: copies, marks, stated scales and suspect labels."""
