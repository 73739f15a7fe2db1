"""The config file, which nearly every command reads, and the site file that it names."""
