"""Read and write the files of a loop folder, and the settings."""
