"""Which pixels are live tissue, and is the scope in a patient?"""
