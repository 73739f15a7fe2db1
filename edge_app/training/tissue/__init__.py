"""How the tissue network is made. It ships with the program, so no site trains it."""
