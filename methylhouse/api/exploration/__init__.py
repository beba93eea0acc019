"""Questions about a warehouse that store nothing: the data and statistics behind each page of the explorer."""
