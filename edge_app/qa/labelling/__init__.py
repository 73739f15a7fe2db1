"""Ways to get labelled pairs: a page for raters, merging their answers, and importing a public set."""
