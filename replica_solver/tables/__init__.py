"""Reading the tables that users bring: files, data frames and arrays."""
