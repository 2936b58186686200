"""What the commands do with files and fitted models, apart from parsing and printing."""
