"""The book's figures, one function each. They draw what they are given and fit nothing."""
