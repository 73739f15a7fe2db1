"""Same, new or undecided, and why?"""
