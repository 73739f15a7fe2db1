"""The core: from a frame to polyp numbers. It opens no file, clock or thread."""
